"""Results in plain words. Every sentence is safe to print."""

from incentive_env.reporting.scores import interval_text, percent, regret_format, shortened
from incentive_env.reporting.summary import as_board, settings_of
from incentive_env.results.report import Board, ReportData, Results, Setting, Violation
from incentive_env.support.printable import printable

_MOST_ARMS_LISTED = 16
_ROUNDING = 1e-13


def explain(results: Results) -> str:
    if isinstance(results, ReportData):
        return "\n".join(findings(results))
    policies = ["\n".join([f"{printable(name)}:", *findings(report)]) for name, report in results.items()]
    return "\n\n".join(filter(None, ["\n".join(standings(results)), *policies, *failures(results)]))


def heading(results: Results) -> str:
    """The size of the instance and of the sample."""
    settings = settings_of(results)
    sample = f", {settings['worlds']:,} worlds, seed {settings['seed']}" if settings["worlds"] else ""
    return f"{len(settings['names']):,} arms, {settings['horizon']:,} round{'s' * (settings['horizon'] > 1)}{sample}"


def arm_list(setting: Setting) -> str:
    arms = [f"{shortened(name)} ~ {shortened(prior)}" for name, prior in zip(setting.names, setting.arms, strict=True)]
    if len(arms) > _MOST_ARMS_LISTED:
        arms[_MOST_ARMS_LISTED - 1 :] = [f"and {len(arms) - _MOST_ARMS_LISTED + 1:,} more"]
    return ", ".join(arms)


def remarks(results: Results) -> list[str]:
    """What is said under the table."""
    return findings(results) if isinstance(results, ReportData) else standings(results)


def findings(report: ReportData) -> list[str]:
    """The verdict and its reason, what refusals do, how far exploration gets, and the policy's notes."""
    return [*_verdict(report), _exploration(report), *map(printable, report.notes)]


def standings(board: Board) -> list[str]:
    """Whether the leader's lead is real, who leads among credible policies, and what the optimum is."""
    form, names, sentences = regret_format(board), list(board), []
    if len(names) > 1:
        lead = board.difference(names[1], names[0])
        first, second = map(shortened, names[:2])
        interval = "" if lead.low == lead.high else f" (95% interval {lead.low:.3g} to {lead.high:.3g})"
        if lead.high <= 1e-9 * board[names[0]].regret.mean:
            sentences.append(f"{first} and {second} tie for the lowest regret.")
        elif lead.low > 0:
            sentences.append(f"{first} has the lowest regret, {lead.mean:.3g} below {second}{interval}.")
        else:
            sentences.append(f"{first} and {second} are too close to rank: they differ by {lead.mean:.3g}{interval}.")
    if (credible := [name for name in names if board[name].violation is None]) and credible[0] != names[0]:
        sentences.append(f"The best policy that shows no violation is {shortened(credible[0])}.")
    if board.optimum is not None:
        sentences.append(f"The least regret that a BIC policy can have is {board.optimum:{form}}.")
    return sentences


def notes(board: Board) -> list[str]:
    """Each note once, with the policies that it is about."""
    about: dict[str, list[str]] = {}
    for name, report in board.items():
        for note in report.notes:
            about.setdefault(note, []).append(shortened(name))
    return [f"{', '.join(names)}: {printable(note)}" for note, names in about.items()]


def failures(board: Board) -> list[str]:
    return [printable(f"{name} failed: {message}") for name, message in board.failures.items()]


def _verdict(report: ReportData) -> list[str]:
    if report.violation is not None:
        return [_violation(report, report.violation), _consequence(report)]
    if report.verdict == "bic":
        return ["BIC: in every round, following the recommendation is an agent's best choice. This is exact."]
    return [
        f"No violation found in {report.worlds:,} worlds. This is not a proof: the resolution is "
        f"{report.resolution:.2g}, so a round's gain (a margin times the chance of that recommendation) could be "
        "that far below zero unseen."
    ]


def _violation(report: ReportData, violation: Violation) -> str:
    first, last = violation.round, violation.last_round
    when = f"in round {first:,}" if first == last else f"on average over rounds {first:,} to {last:,}"
    told, preferred = (_arm(report.setting, arm) for arm in (violation.recommended, violation.preferred))
    chance = float(report.rounds.recommended[first - 1 : last, violation.recommended].mean())
    how_often = f"in {percent(chance)} of worlds" if chance else "with a chance too small to show in this sample"
    about = "" if report.method == "exact" else "about "
    return (
        f"Not BIC: {when} it recommends {told} {how_often}. An agent told so prefers {preferred}, "
        f"expecting it to pay {about}{abs(violation.margin):.3g} more."
    )


def _consequence(report: ReportData) -> str:
    form = regret_format(as_board(report))
    interval = "" if report.method == "exact" else f" {interval_text(report.regret, form)}"
    sentence = (
        f"Agents follow {percent(report.obedience)} of its recommendations, and regret is "
        f"{report.regret.mean:{form}}{interval}; if they all obeyed, it would be {report.regret_if_obeyed.mean:{form}}."
    )
    return sentence if report.method == "exact" else f"{sentence} The audit's resolution is {report.resolution:.2g}."


def _exploration(report: ReportData) -> str:
    worlds = "every world" if report.method == "exact" else "every sampled world"
    if report.all_explored_by is not None:
        return f"After round {report.all_explored_by:,}, every explorable arm has been tried in {worlds}."
    shares = report.rounds.explored[-1]
    arm, share = _arm(report.setting, int(shares.argmin())), float(shares.min())
    # The exact engine can know of a chance of missing an arm that is too small for a share to show.
    tried = f"has been tried in {percent(min(share, 1 - _ROUNDING))} of worlds"
    if share < _ROUNDING:
        tried = "is never tried" if report.method == "exact" else "has not been tried in any sampled world"
    return f"Exploration is incomplete: by the last round, {arm} {tried}."


def _arm(setting: Setting, arm: int) -> str:
    name = shortened(setting.names[arm])
    return name if name == f"arm {arm}" else f'"{name}" (arm {arm})'
