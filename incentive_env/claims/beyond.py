"""Two results beyond the paper: one where its assumptions fail, and one from the model that came before it."""

from collections.abc import Callable

import numpy as np

from incentive_env.beliefs.joint_priors import Mixture
from incentive_env.claims.finding import Cell, Finding, Panel
from incentive_env.claims.thompson import least_margin
from incentive_env.evaluation.harness import evaluate
from incentive_env.model.instance import Instance
from incentive_env.policy.history import History
from incentive_env.support.arrays import Floats, Ints

# The two arms of the `kremer` scenario are uniform on these ranges. A pull reveals the arm's mean.
_FIRST, _SECOND = (-1.0, 5.0), (-5.0, 5.0)


def correlated_thompson() -> Finding:
    worlds = [[0.2, 0.1, 0.8], [0.9, 0.3, 0.9], [0.1, 0.7, 0.2], [0.8, 0.9, 0.1]]
    correlated = Instance(Mixture([(0.25, means) for means in worlds]), 8)
    marginals = [f"discrete({{{','.join(f'{x}:0.25' for x in means)}}})" for means in zip(*worlds, strict=True)]
    cases = {"correlated": correlated, "independent": correlated.replace(arms=marginals)}
    reports = {name: evaluate("thompson", instance, method="exact") for name, instance in cases.items()}
    others = ~np.eye(correlated.num_arms, dtype=bool)
    series = {name: np.nanmin(one.rounds.margin[:, others], axis=1).round(12).tolist() for name, one in reports.items()}
    return Finding(
        "Thompson sampling on correlated arms",
        "Claim 1 needs independent arms. With correlated ones, Thompson sampling can fail to be BIC even though all "
        "prior means are equal.",
        [one.verdict for one in reports.values()] == ["not-bic", "bic"] and np.allclose(correlated.prior_means, 0.5),
        f"The three arms' means are one of {', '.join(str(tuple(means)) for means in worlds)}, each with probability "
        "1/4, so every prior mean is 0.5. The exact engine follows 8 rounds, and in round 2 the least margin is "
        f"{series['correlated'][1]:.3f}. Independent arms with the same marginal priors have no negative margin.",
        ("arms", "least margin", "verdict"),
        [(name, least_margin(one), one.verdict) for name, one in reports.items()],
        [Panel("Thompson sampling, if all obey", "round", "least margin", range(1, 9), series)],
        beyond_the_paper=True,
    )


def kremer_thresholds(horizon: int) -> Floats:
    """[T]: by round t, the best BIC policy has tried the second arm wherever the first's mean is below the t-th value.

    Write x and y for the arms' means. Round 2 can explore up to the i at which E[(E y - x) 1{x < i}] = 0. Each later
    round moves the threshold from i to the j at which the gain from worlds that have explored pays for the new ones:

        E[(y - x)+ 1{x < i}] = E[(x - E y) 1{i < x < j}].

    It stops short where exploring no longer pays with n rounds to follow, at x - E y = n E[(y - x)+].
    """
    (low, high), top, width, mean = _FIRST, _SECOND[1], _SECOND[1] - _SECOND[0], sum(_SECOND) / 2
    thresholds = [low, 2 * mean - low]
    for round in range(3, horizon + 1):
        # E[(y - x)+] is (top - x)^2 / (2 width), and x is uniform, so both sides integrate to polynomials.
        gain = ((top - low) ** 3 - (top - thresholds[-1]) ** 3) / (6 * width)
        affordable = mean + np.sqrt((thresholds[-1] - mean) ** 2 + 2 * gain)
        worthwhile = top - 2 * (top - mean) / (1 + np.sqrt(1 + 2 * (horizon - round) * (top - mean) / width))
        thresholds.append(max(thresholds[-1], min(affordable, worthwhile, high)))
    return np.array(thresholds[:horizon])


def threshold_policy(thresholds: Floats) -> Callable[[History], Ints]:
    """Try the first arm, then the second as soon as the first's mean is below the round's threshold, else be greedy."""

    def recommend(history: History) -> Ints:
        explores = (history.pulls[:, 1] == 0) & (history.mean[:, 0] < thresholds[history.round - 1])
        return np.where(explores, 1, history.mean.argmax(axis=1))

    return recommend


def noiseless_thresholds(worlds: int = 200_000) -> Finding:
    instance = Instance([f"uniform({low:g},{high:g},noise=0)" for low, high in (_FIRST, _SECOND)], 20)
    thresholds = kremer_thresholds(instance.horizon)
    others = {name: name for name in ("shielded-index(margin=0)", "greedy")}
    policies: dict[str, object] = {"the threshold policy": threshold_policy(thresholds), **others}
    reports = {name: evaluate(policy, instance, worlds=worlds) for name, policy in policies.items()}
    best, shield, greedy = regrets = [one.regret_if_obeyed for one in reports.values()]
    rows: list[list[Cell]] = [
        [name, f"{regret.mean:.3f} +- {regret.high - regret.mean:.3f}", one.verdict]
        for (name, one), regret in zip(reports.items(), regrets, strict=True)
    ]
    tried = {name: one.rounds.explored[:, 1].tolist() for name, one in reports.items()}
    return Finding(
        "The threshold policy without noise",
        "In the model of Kremer, Mansour and Perry, one pull reveals an arm's mean. A threshold policy is BIC there: "
        "the better the first arm turned out, the later it tries the second.",
        all(one.violation is None for one in reports.values())
        and best.low < shield.high
        and shield.low < 1.05 * best.high < greedy.low,
        f"These are the arms of the kremer scenario, {' and '.join(instance.beliefs.texts)}, over 20 rounds. The "
        "thresholds are derived here, by spending all of each round's gain: the second arm has been tried by rounds 2, "
        f"3 and 4 wherever the first is below {thresholds[1]:g}, {thresholds[2]:.3f} and {thresholds[3]:.3f}. "
        f"(On a long horizon, where trying it pays for longer, the last is {kremer_thresholds(1000)[3]:.3f}.) The "
        f"shield knows nothing of this form, and its regret is {shield.mean / best.mean:.3f} times the threshold "
        f"policy's. These are means over {worlds:,} worlds, with 95% intervals. The threshold policy's early "
        "margins are exactly zero, which sampling cannot confirm, so the table gives regret if agents obey.",
        ("policy", "regret if obeyed", "verdict"),
        rows,
        [Panel("Trying the second arm", "round", "share of worlds", range(1, 21), tried)],
        beyond_the_paper=True,
    )
