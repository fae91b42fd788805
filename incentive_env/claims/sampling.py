"""Claims 5 to 8: which arms can be explored, and how fast."""

import math

import numpy as np

from incentive_env.claims.finding import Cell, Finding, Panel, text
from incentive_env.evaluation.harness import evaluate
from incentive_env.model.instance import Instance
from incentive_env.optimum import least_sample_complexity
from incentive_env.theory.constants import Constant, lower_bound, padding
from incentive_env.theory.numerics.discretisation import coarse_distribution
from incentive_env.theory.numerics.sample_means import extreme_means
from incentive_env.theory.numerics.threshold import ArmAndRivals, threshold
from incentive_env.theory.planning import sampling_schedule


def value(constant: Constant | None) -> float:
    return constant.value if constant else 0.0


def explorable_arms() -> Finding:
    incumbent, policies = "discrete({0.4:0.5,0.9:0.5})", ("thompson", "ucb", "bic-thompson")
    rows: list[list[Cell]] = []
    agree = True
    for mean in (0.35, 0.4, 0.42, 0.5):
        instance = Instance([incumbent, f"discrete({{0:{1 - mean:.2f},1:{mean}}})"], 80)
        tried = [float(evaluate(policy, instance, method="exact").rounds.explored[-1, 1]) for policy in policies]
        tried = [round(share, 9) for share in tried]
        best_margin = round(mean - extreme_means(instance.arms[0], 10_000)[0], 9)
        agree &= (max(tried) > 0) == (best_margin > 0) == bool(instance.explorable[1])
        rows.append([mean, "yes" if instance.explorable[1] else "no", best_margin, *tried])
    return Finding(
        "Unexplorable arms",
        "Agents will never try arm j if some arm that starts ahead of it is sure to be worth E[mu_j] or more. "
        "Any other arm can be explored.",
        agree,
        "The incumbent's mean is 0.4 or 0.9, and the newcomer's is 0 or 1. Whoever is the first to be told to try "
        "the newcomer has at most the best margin, that after nothing but failures of the incumbent. At 0.4 it is "
        "negative after any number of them, and only tends to 0. The last columns give the exact share of worlds in "
        "which agents have tried the newcomer after 80 rounds.",
        ("newcomer's prior mean", "explorable", "best margin", *policies),
        rows,
    )


def geometric_growth() -> Finding:
    instance = Instance(["beta(2,1)", "beta(1,1)"], 122)
    schedule, best = sampling_schedule(instance, growth="paper", slack=0), value(padding(instance))
    report = evaluate("bic-thompson(growth='paper', slack=0)", instance, method="exact")
    ends = range(2 * schedule.depth, schedule.rounds + 1, schedule.depth)
    series = {}
    for growth in ("paper", "tight", "hidden"):
        plan = sampling_schedule(instance, growth=growth, slack=0, depth=schedule.depth)
        series[f"p, growth={growth}"] = [sum(plan.phase_at(min(end, plan.rounds))[-2:]) for end in ends]
    tried = series["tried it, growth=paper"] = report.rounds.explored[np.array(ends) - 1, 1].tolist()
    factors = {}
    for depth in (2, 8, 32, 128, 512):
        phase = sampling_schedule(instance, growth="paper", slack=0, depth=depth).phase_at(2 * depth + 1)
        factors[depth] = 1 + phase.exploring / phase.explored
    on_time = all(share > p - 1e-9 for share, p in zip(tried, series["p, growth=paper"], strict=True))
    return Finding(
        "Geometric growth",
        "Agents obey initial sampling, and with every phase the share of worlds that have explored the next arm "
        "grows by a factor of 1 + lambda.",
        report.verdict == "bic" and on_time and abs(factors[512] - 1 - best) < 0.01 * best,
        f"On beta(2,1) and beta(1,1), with no slack, the exact engine's verdict on all {schedule.rounds} rounds is "
        f"{report.verdict}, and the share of worlds that have tried arm 1 is never below p. Under the paper's rule p "
        f"grows by one factor in every phase, which rises to 1 + lambda = {1 + best:.4f} with the depth, since lambda "
        "is the padding of known means. That factor is cautious: on priors this mild, the tight rule and even hidden "
        "exploration's constant step finish far sooner.",
        ("depth", "factor"),
        [(depth, f"{factor:.4f}") for depth, factor in factors.items()],
        [Panel("Exploring arm 1", "phase", "probability", range(1, len(ends) + 1), series, "y")],
    )


def best_padding() -> Finding:
    instance, depths = Instance(["beta(2,1)", "beta(1,1)", "beta(1,2)"], 1), [4, 8, 16, 32, 64, 128, 256, 512, 1024]
    *rivals, own = map(coarse_distribution, instance.arms)
    arms, weights = ArmAndRivals(own, rivals, np.ones(2, np.int64), 0.0), np.linspace(0, 1, 41)
    excess = [math.exp(threshold(arms, np.array([q, 1 - q])).log_value(np.ones(2))) for q in weights]
    best = value(padding(instance))
    earned = [math.exp(sampling_schedule(instance, depth=depth).stages[-1].log_padding or 0) for depth in depths]
    by_mixture = {"E[(mu_2 - mu_q)+]": excess, "lambda": [best] * weights.size}
    by_depth = {"the j-exploit rule": earned, "lambda": [best] * len(depths)}
    return Finding(
        "The best padding",
        "Exploiting an explored arm j can earn lambda against all of its rivals at once, and no more. Here lambda is "
        "the least E[(mu_j - mu_q)+], for any j and any mixture q of the arms ahead of it.",
        0.99 * best < earned[-1] <= best and max(earned) <= best and abs(min(excess) / best - 1) < 1e-3,
        f"On beta(2,1), beta(1,1) and beta(1,2), lambda is {best:.5f}, and a true mixture attains it: either rival "
        "alone allows more. What the j-exploit rule earns against the worse of the two rises to lambda from below "
        "as the samples reveal the means.",
        ("depth", "padding earned", "share of lambda"),
        [(depth, f"{pad:.5f}", f"{pad / best:.1%}") for depth, pad in zip(depths[::2], earned[::2], strict=True)],
        [
            Panel("No rule earns more than this", "weight of arm 0 in q", "padding", weights.tolist(), by_mixture),
            Panel("One rule earns this", "depth", "padding", depths, by_depth, "x"),
        ],
    )


def lower_bound_holds() -> Finding:
    cases = [
        ["beta(3,2)", "beta(1,1)"],
        ["beta(6,4)", "beta(1,1)"],
        ["beta(12,8)", "beta(1,1)"],
        ["beta(2,1)", "beta(1,1)"],
        ["beta(2,1)", "beta(1,1)", "beta(1,1)"],
        ["beta(3,1)", "beta(1,1)"],
        ["beta(2,1)", "beta(1,2)"],
        ["beta(3,1)", "beta(1,2)"],
    ]
    instances = [Instance(arms, 1) for arms in cases]
    bounds, least = [value(lower_bound(one)) for one in instances], list(map(least_sample_complexity, instances))
    ours = [sampling_schedule(one, samples=1, slack=0).all_explored_by for one in instances]
    ratios = np.divide(least, bounds).tolist()
    return Finding(
        "The lower bound",
        "No BIC policy is sure to have sampled every arm in under L rounds. Here L is the greatest "
        "E[mu_q - mu_j] / E[(mu_j - mu_q)+], for any arm j and any mixture q of the others.",
        min(ratios) >= 1 and bool(np.less_equal(least, ours).all()),
        f"The least possible number of rounds, over all BIC policies, is between {text(min(ratios))} and "
        f"{text(max(ratios))} times L here. L leaves out the time that it takes to learn the means.",
        ("arms", "L", "least possible", "initial sampling"),
        list(zip(map(", ".join, cases), bounds, least, ours, strict=True)),
    )
