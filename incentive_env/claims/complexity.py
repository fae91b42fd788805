"""Claims 9 to 11: sample complexity, the rounds until every arm surely has a sample. All schedules have no slack."""

from collections.abc import Callable, Sequence

from incentive_env.claims.finding import Cell, Finding, Panel, degrees, is_exponential, is_polynomial, text
from incentive_env.claims.sampling import value
from incentive_env.model.instance import Instance
from incentive_env.theory.constants import lower_bound
from incentive_env.theory.hidden import hidden_plan
from incentive_env.theory.planning import sampling_schedule

BOUND, OURS, HIDDEN = "L", "initial sampling", "hidden exploration"
PAPER, RANDOM = "the paper's growth rule", "random order"
_ARMS, _STRENGTH = "arms, K", "strength, s"
_MEASURES: dict[str, Callable[[Instance], float]] = {
    BOUND: lambda instance: value(lower_bound(instance)),
    OURS: lambda instance: sampling_schedule(instance, samples=1, slack=0).all_explored_by,
    HIDDEN: lambda instance: sampling_schedule(instance, growth="hidden", samples=1, slack=0).all_explored_by,
    PAPER: lambda instance: sampling_schedule(instance, growth="paper", samples=1, slack=0).all_explored_by,
    RANDOM: lambda instance: sampling_schedule(instance, order="random", samples=1, slack=0).all_explored_by,
}


def _sweep(title: str, label: str, sizes: Sequence[int], arms: Callable[[int], list[str]], *more: str) -> Panel:
    instances = [Instance(arms(size), 1) for size in sizes]
    series = {name: list(map(_MEASURES[name], instances)) for name in (BOUND, OURS, HIDDEN, *more)}
    # Hidden exploration runs off the top, or it would flatten the rest.
    return Panel(title, label, "rounds", sizes, series, "xy", top=max(1e3 * series[OURS][-1], 1e10))


def _table(*panels: Panel) -> tuple[list[str], list[list[Cell]]]:
    """The first, a middle and the last two points of each panel."""
    names = list(dict.fromkeys(name for panel in panels for name in panel.series))
    rows: list[list[Cell]] = [
        [
            None if row else panel.title,
            f"{panel.x_label[-1]} = {panel.x[row]}",
            *(panel.series[name][row] if name in panel.series else None for name in names),
        ]
        for panel in panels
        for row in (0, len(panel.x) // 2 - 1, -2, -1)
    ]
    return ["arms", "size", *names], rows


def _degree(panel: Panel, name: str) -> str:
    return f"{panel.x_label[-1]}^{degrees(panel.x, panel.series[name])[1]:.1f}"


def _one_strong(strength: int) -> list[str]:
    return [f"beta({0.6 * strength:g},{0.4 * strength:g})", "beta(1,1)"]


def _strong_sweep(*more: str) -> Panel:
    strengths = [5 * 2**power for power in range(10)]
    return _sweep("beta(0.6 s, 0.4 s) and beta(1,1)", _STRENGTH, strengths, _one_strong, *more)


def polynomial_rounds() -> Finding:
    def modest_last(size: int) -> list[str]:
        return ["beta(1,1)"] * (size - 1) + ["uniform(0.1,0.8)"]

    by_arms = _sweep("K - 1 of beta(1,1), one uniform(0.1,0.8)", _ARMS, [2, 4, 8, 16, 32, 64], modest_last, PAPER)
    by_strength = _strong_sweep(PAPER)
    arm_blocks = [hidden_plan(Instance(modest_last(size), 1), slack=0).block for size in (16, 32, 64)]
    strong_blocks = [hidden_plan(Instance(_one_strong(size), 1), slack=0).block for size in (160, 320, 640)]
    panels, steady = (by_arms, by_strength), is_polynomial((160, 320, 640), strong_blocks)
    return Finding(
        "Polynomial against exponential",
        "With sigma the narrowest prior's standard deviation, initial sampling takes poly(L, K, 1 / sigma) rounds. "
        "For hidden exploration, both the rounds and the c in its regret of c sqrt T can grow exponentially with K "
        "and with 1 / sigma.",
        all(is_polynomial(p.x, p.series[name]) for p in panels for name in (OURS, PAPER))
        and all(is_exponential(p.x, p.series[HIDDEN]) for p in panels)
        and all(degrees(p.x, p.series[BOUND])[1] < 0.1 for p in panels)
        and is_exponential((16, 32, 64), arm_blocks),
        "Here and below, schedules have no slack, and run until every arm surely has one sample. L levels off in "
        f"both families. Initial sampling ends up growing like {_degree(by_arms, OURS)} and "
        f"{_degree(by_strength, OURS)}, or under the paper's growth rule {_degree(by_arms, PAPER)} and "
        f"{_degree(by_strength, PAPER)}; the standard deviation is about 1 / (2 sqrt s). Hidden exploration's "
        "degree keeps doubling. Its inner policy gets one round in a block, so c goes with the square root of the "
        f"block's length, which at K = 16, 32 and 64 is {'; '.join(map(text, arm_blocks))}.",
        *_table(*panels),
        panels,
        steady
        * (
            f"The block does not grow with the strength: it is {strong_blocks[0]} rounds at s = 160, and "
            f"{strong_blocks[2]} at s = 640. With two arms the gain that pays for it is the padding, so its "
            "length is about L + 2. Here c is exponential in the strength only because regret includes the sampling."
        ),
    )


def strong_priors() -> Finding:
    def two_strong(strength: int) -> list[str]:
        return [_one_strong(strength)[0], f"beta({0.4 * strength:g},{0.6 * strength:g})"]

    one = _strong_sweep()
    two = _sweep("beta(0.6 s, 0.4 s) and beta(0.4 s, 0.6 s)", _STRENGTH, [5 * 2**n for n in range(9)], two_strong)
    return Finding(
        "Well-known arms",
        "Among Beta arms, sampling them all takes rounds polynomial in the strength of the strongest prior, but "
        "exponential in that of the next strongest.",
        is_polynomial(one.x, one.series[OURS]) and is_exponential(two.x, two.series[BOUND]),
        f"With one well-known arm, initial sampling ends up growing like {_degree(one, OURS)}. With two, L itself is "
        "exponential, so every BIC policy is. It takes different prior means: with equal ones L is 0 at any strength.",
        *_table(one, two),
        (one, two),
    )


def easy_and_hard() -> Finding:
    sizes = [2, 4, 8, 16, 32, 64, 128]
    easy = _sweep(
        "half beta(3,2), half beta(1,1)", _ARMS, sizes, lambda k: ["beta(3,2)", "beta(1,1)"] * (k // 2), RANDOM
    )
    hard = _sweep(
        "K - 1 of beta(2,1), one uniform(0.3,0.6)",
        _ARMS,
        sizes,
        lambda k: ["beta(2,1)"] * (k - 1) + ["uniform(0.3,0.6)"],
    )
    return Finding(
        "Easy and hard priors",
        "Let K arms share a few fixed priors. O(K) rounds sample them all if each has a chance of clearly beating "
        "the best prior mean. Exponentially many are needed if one of them is sure to fall clearly short of it.",
        degrees(sizes, easy.series[RANDOM])[1] < 1.1 and is_exponential(sizes, hard.series[BOUND]),
        f"On the easy priors a random order ends up growing like {_degree(easy, RANDOM)}, and the sorted order like "
        f"{_degree(easy, OURS)}. On the hard ones the last arm is always below 0.6, while the others' prior mean is "
        "2/3, and L itself is exponential.",
        *_table(easy, hard),
        (easy, hard),
    )
