"""The words around a table: the setting, the standings and the failures. Every sentence is safe to print."""

from collections.abc import Iterable
from typing import Any

from incentive_env.reporting.findings import findings
from incentive_env.reporting.formatting import amount_format, listed, regret_format, shortened
from incentive_env.reporting.studies import AS_PLANNED, StressData
from incentive_env.reporting.summary import is_tie, settings_of
from incentive_env.results.report import DEFAULT_POPULATION, Arms, Board, ReportData, Results, Setting
from incentive_env.support.printable import printable

_MOST_ARMS_LISTED = 16
_LONGEST_FORM = 200


def explain(results: Results) -> str:
    if isinstance(results, ReportData):
        return "\n".join(findings(results))
    policies = ["\n".join([f"{printable(name)}:", *findings(report)]) for name, report in results.items()]
    return "\n\n".join(filter(None, ["\n".join(standings(results)), *policies, *failures(results)]))


def heading(results: Results) -> str:
    """The size of the instance and of the sample."""
    setting, settings = results.setting, settings_of(results)
    rounds = f"{setting.horizon:,} round{'s' * (setting.horizon > 1)}"
    batch = f" of {setting.batch:,} agents" if setting.batch > 1 else ""
    sample = f", {settings['worlds']:,} worlds, seed {settings['seed']}" if settings["worlds"] else ""
    return f"{len(setting.names):,} arms, {rounds}{batch}{sample}"


def arm_list(names: tuple[str, ...], arms: Arms) -> str:
    if isinstance(arms, dict):
        prior = text if len(text := joint_prior_text(arms)) <= _LONGEST_FORM else f"{printable(arms['kind'])}(...)"
        return f"{_first_few(map(shortened, names))} ~ {prior}"
    return _first_few(f"{shortened(name)} ~ {shortened(prior)}" for name, prior in zip(names, arms, strict=True))


def joint_prior_text(prior: dict[str, Any]) -> str:
    arguments = ", ".join(f"{name}={value}" for name, value in prior.items() if name != "kind")
    return printable(f"{prior['kind']}({arguments})")


def circumstances(setting: Setting) -> list[str]:
    """Who the agents are, unless they are the paper's, and what the policy met without having planned for it."""
    lines = []
    if setting.actual_population is not None:
        lines.append(f"Planned for: {', '.join(shortened(text, _LONGEST_FORM) for text in setting.population)}")
    if setting.actual_population is not None or setting.population != DEFAULT_POPULATION:
        types = (f"type {place} = {shortened(text, _LONGEST_FORM)}" for place, text in enumerate(setting.agent_types))
        lines.append(f"{'Agents' if setting.actual_population is None else 'Actual agents'}: {', '.join(types)}")
    if setting.actual_arms is not None:
        lines.append(f"Actual arms: {arm_list(setting.names, setting.actual_arms)}")
    return lines


def remarks(results: Results) -> list[str]:
    """What is said under the table."""
    return findings(results) if isinstance(results, ReportData) else standings(results)


def standings(board: Board) -> list[str]:
    """Whether the leader's lead is real, who leads among credible policies, and what the optimum is."""
    names = list(board)
    sentences = _lead(board) if len(names) > 1 else []
    paying = [name for name in names if board[name].paid is not None]
    credible = [name for name in names if board[name].violation is None and name not in paying]
    if paying:
        sentences.append(f"Regret does not count the payments of {listed(map(shortened, paying))}.")
    if credible and (best := _tied_with_first(board, credible)) != _tied_with_first(board, names):
        qualities = "no violation and no payments" if paying else "no violation"
        subject = f"policy with {qualities} is" if len(best) == 1 else f"policies with {qualities} are"
        sentences.append(f"The best {subject} {listed(map(shortened, best))}.")
    if board.optimum is not None:
        form = regret_format(board.values())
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


def departures(stress: StressData[Any]) -> list[str]:
    """What each departure is."""
    return [printable(f"{name}: {text}") for name, text in stress.descriptions.items() if text and name != AS_PLANNED]


def stress_failures(stress: StressData[Any]) -> list[str]:
    """The failures that the ordinary leaderboard does not show."""
    return [
        printable(f"{name} failed under {departure}: {message}")
        for (departure, name), message in stress.failures.items()
        if name in stress.planned
    ]


def _first_few(texts: Iterable[str]) -> str:
    shown = list(texts)
    if len(shown) > _MOST_ARMS_LISTED:
        shown[_MOST_ARMS_LISTED - 1 :] = [f"and {len(shown) - _MOST_ARMS_LISTED + 1:,} more"]
    return ", ".join(shown)


def _tied_with_first(board: Board, names: list[str]) -> list[str]:
    return [name for name in names if name == names[0] or is_tie(board[name], board[names[0]])]


def _lead(board: Board) -> list[str]:
    tied = _tied_with_first(board, list(board))
    behind = {name: board.difference(name, tied[0]) for name in board if name not in tied}
    close = [shortened(name) for name, gap in behind.items() if gap.low <= 0]
    if not behind:
        return [f"{'Both' if len(tied) == 2 else f'All {len(tied)}'} policies tie."]
    leaders = listed(map(shortened, tied))
    if len(tied) > 1:
        unranked = [f"Too close to them to rank: {listed(close)}."] if close else []
        return [f"{leaders} tie for the lowest regret.", *unranked]
    second, lead = next((shortened(name), gap) for name, gap in behind.items())
    form = amount_format(lead.mean)
    interval = "" if lead.low == lead.high else f" (95% interval {lead.low:{form}} to {lead.high:{form}})"
    if close == [second]:
        return [f"{leaders} and {second} are too close to rank: they differ by {lead.mean:{form}}{interval}."]
    if close:
        return [f"{listed([leaders, *close])} are too close to rank."]
    return [f"{leaders} has the lowest regret, {lead.mean:{form}} below {second}{interval}."]
