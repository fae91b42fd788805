"""What one report shows, in plain words. Every sentence is safe to print."""

import numpy as np

from incentive_env.reporting.formatting import amount_format, estimate_text, listed, percent, regret_format, shortened
from incentive_env.reporting.summary import has_exact_regret, is_exact_through, sample_complexity
from incentive_env.results.report import DEFAULT_POPULATION, ReportData, Setting, Violation
from incentive_env.support.printable import printable

_ROUNDING = 1e-13


def findings(report: ReportData) -> list[str]:
    """The verdict and its reason, what refusals and payments come to, how far exploration gets, and the notes."""
    parts = _verdict(report), _obedience_by_type(report), _payments(report), _exploration(report)
    return [*(sentence for part in parts for sentence in part), *map(printable, report.notes)]


def _verdict(report: ReportData) -> list[str]:
    if report.violation is not None:
        return [_violation(report, report.violation), _consequence(report)]
    given = "" if report.paid is None else ", given its payments"
    if report.verdict == "bic":
        if report.setting.agent_types == DEFAULT_POPULATION:
            claim = "following the recommendation is an agent's best choice"
        else:
            claim = "no Bayesian type refuses the recommendation"
        return [f"BIC{given}: in every round, {claim}. This is exact."]
    exact_part = f" Rounds 1 to {report.exact_through:,} were decided exactly." if report.exact_through > 1 else ""
    return [
        f"No violation found in {report.worlds:,} worlds{given}. This is not a proof: the resolution is "
        f"{report.resolution:.2g}, so a round's gain (a margin times the chance of that recommendation) could be "
        f"that far below zero unseen.{exact_part}"
    ]


def _violation(report: ReportData, violation: Violation) -> str:
    setting, first, last = report.setting, violation.round, violation.last_round
    when = f"in round {first:,}" if first == last else f"on average over rounds {first:,} to {last:,}"
    told, preferred = (_arm(setting, arm) for arm in (violation.recommended, violation.preferred))
    chance = float(report.rounds.recommended[first - 1 : last, violation.recommended].mean())
    how_often = f"in {percent(chance)} of worlds" if setting.batch == 1 else f"to {percent(chance)} of agents"
    if not chance:
        how_often = "with a chance too small to show in this sample"
    gap = f"{'' if is_exact_through(report, last) else 'about '}{abs(violation.margin):.3g}"
    if setting.agent_types == DEFAULT_POPULATION:
        refusal = f"An agent told so prefers {preferred}, expecting it to pay {gap} more"
    else:
        agent = f"type {violation.agent_type}, {shortened(setting.agent_types[violation.agent_type])},"
        refusal = f"Told so, an agent of {agent} prefers {preferred} by {gap}"
    return f"Not BIC: {when} it recommends {told} {how_often}. {refusal}."


def _consequence(report: ReportData) -> str:
    form = regret_format([report])
    sentence = (
        f"Agents follow {percent(report.obedience)} of its recommendations, and regret is "
        f"{estimate_text(report.regret, form)}; if obeyed, it would be {report.regret_if_obeyed.mean:{form}}."
    )
    return sentence if has_exact_regret(report) else f"{sentence} The audit's resolution is {report.resolution:.2g}."


def _obedience_by_type(report: ReportData) -> list[str]:
    shares = [f"{percent(share)} for type {place}" for place, share in enumerate(report.obedience_by_type)]
    return [f"Obedience is {listed(shares)}."] if len(shares) > 1 else []


def _payments(report: ReportData) -> list[str]:
    templates = [
        (report.paid, "It pays agents {} in all, which regret does not count."),
        (report.subsidy if report.paid is None else None, "A subsidy of {} in all would make it BIC."),
        (report.compensation, "If the history were public, agents would need {} in compensation."),
    ]
    sentences = [
        template.format(estimate_text(amount, amount_format(amount.mean)))
        for amount, template in templates
        if amount is not None and amount.mean > 0
    ]
    return [" ".join(sentences)] if sentences else []


def _exploration(report: ReportData) -> list[str]:
    setting, shares = report.setting, report.rounds.explored[-1]
    exact = has_exact_regret(report)
    untried, complete_by = shares < _ROUNDING, sample_complexity(report)
    sentences = []
    if complete_by is not None:
        sentences.append(f"After round {complete_by:,}, every explorable arm has been tried in every world.")
    elif not exact and shares.min() >= 1 - _ROUNDING:
        seen_by = int((report.rounds.explored.min(axis=1) >= 1 - _ROUNDING).argmax()) + 1
        sentences.append(
            f"After round {seen_by:,}, every arm has been tried in each of these {report.worlds:,} worlds. "
            "This is not its sample complexity, since a larger sample may hold a slower world."
        )
    elif (partly := np.where(untried, np.inf, shares)).min() < 1 - _ROUNDING or not untried.any():
        # The exact engine can know of a chance of missing an arm that is too small for a share to show.
        share, others = percent(min(partly.min(), 1 - _ROUNDING)), int((partly < 1 - _ROUNDING).sum()) - 1
        more = f", and {others:,} other arm{'s are' if others > 1 else ' is'} missed in some" if others > 0 else ""
        least_tried = _arm(setting, int(partly.argmin()))
        sentences.append(
            f"Exploration is incomplete: by the last round, {least_tried} has been tried in {share} of worlds{more}."
        )
    if untried.any():
        never = "Never tried" if exact else "Not tried in any sampled world"
        sentences.append(f"{never}: {listed(_arm(setting, arm) for arm in np.flatnonzero(untried).tolist())}.")
    return sentences


def _arm(setting: Setting, arm: int) -> str:
    name = shortened(setting.names[arm])
    return name if name == f"arm {arm}" else f'"{name}" (arm {arm})'
