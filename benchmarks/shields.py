"""The figures in docs/shield.md: `python benchmarks/shields.py PART [ARGUMENT...]`.

The parts are `regret [SCENARIO...]`, `small [COUNT]`, `populations [COUNT]`, `explorer`, `stress [WORLDS SCENARIO...]`,
`batches`, `correlated` and `arms [COUNT...]`. Times are CPU seconds.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np

import incentive_env as ie
from incentive_env.policy.interface import prepared
from incentive_env.theory import least_sample_complexity, optimal_bic

KNIFE_EDGE = "shielded-index(margin=0)"
REFERENCE = json.loads((Path(__file__).parents[1] / "tests" / "data" / "reference.json").read_text())


def show(name: str, instance: ie.Instance, title: object, **options: object) -> float:
    """Prints a policy's regret for each agent of a round, and returns it."""
    policy, started = ie.make_policy(name), time.process_time()
    prepared(policy, instance)
    ready = time.process_time()
    report = ie.evaluate(policy, instance, workers=1, **options)
    regret, error = (part / instance.batch for part in (report.regret.mean, report.regret.high - report.regret.mean))
    seconds = f"{ready - started:.1f} s to prepare, {time.process_time() - ready:.1f} s to score"
    print(f"{title} {name}: {regret:.4f} +- {error:.3f}, {report.verdict} ({seconds})", flush=True)
    return regret


def regret(*scenarios: str) -> None:
    for scenario in scenarios or [name for name, instance in ie.SCENARIOS.items() if instance.batch == 1]:
        names = ["shielded-index", KNIFE_EDGE, "greedy", "shielded-thompson"]
        default, knife_edge, *_ = (show(name, ie.SCENARIOS[scenario], scenario) for name in names)
        print(f"{scenario}: the margin costs {default / knife_edge - 1:.1%}")


def random_prior(rng: np.random.Generator) -> str:
    low, high = np.sort(rng.choice(np.arange(1, 20), 2, replace=False)) / 20
    chance, beta = rng.integers(1, 10) / 10, "beta({:.2f},{:.2f})".format(*np.exp(rng.uniform(-1, 2.7, 2)))
    return str(
        rng.choice([beta, beta, f"uniform({low},{high})", f"discrete({{{low}:{chance},{high}:{1 - chance:.1f}}})"])
    )


def excess(instance: ie.Instance, lower_bound: float) -> float:
    """How far the shield with no margin is above the optimum. With and without one, it must be exactly BIC."""
    default, knife_edge = (ie.evaluate(name, instance, method="exact") for name in ("shielded-index", KNIFE_EDGE))
    assert default.verdict == knife_edge.verdict == "bic", instance
    return (knife_edge.regret.mean + 1e-9) / (lower_bound + 1e-9) - 1


def summarise(excesses: list[float]) -> None:
    above = sum(one > 0.03 for one in excesses)
    print(f"{len(excesses)} instances: mean {np.mean(excesses):.2%}, worst {max(excesses):.2%}, {above} above 3%")


def small(count: str = "100") -> None:
    rng, excesses = np.random.default_rng(2), []
    for arms in rng.choice([2, 3], int(count)):
        instance = ie.Instance([random_prior(rng) for _ in range(arms)], int(rng.integers(8, 51 if arms == 2 else 18)))
        excesses.append(excess(instance, optimal_bic(instance).lower_bound))
    summarise(excesses)


def random_population_instance(rng: np.random.Generator) -> ie.Instance:
    """Two or three arms and types. The first type is Bayesian, and the others may be of any kind."""
    arms, types = rng.integers(2, 4, 2)
    parameters, population = np.exp(rng.uniform(-0.3, 2.2, (arms, 2))), []

    def priors(noise: float) -> list[str]:
        return [f"beta({a:.2f},{b:.2f})" for a, b in parameters * np.exp(rng.normal(0, noise, parameters.shape))]

    for share in rng.dirichlet(np.full(types, 3.0)):
        kind = rng.choice([ie.Bayesian, ie.Informed, ie.Trusting], p=[0.7, 0.15, 0.15]) if population else ie.Bayesian
        traits = {
            "beliefs": priors(0.3),
            "tolerance": rng.uniform(0, 0.05),
            "taste": rng.normal(0, 0.03, arms).tolist(),
        }
        chosen = {name: value for name, value in traits.items() if rng.random() < 0.5}
        population.append(kind(share) if kind is ie.Trusting else kind(share, **chosen))
    return ie.Instance(priors(0), int(rng.integers(8, 21 if arms == 2 else 12)), population=population)


def populations(count: str = "200") -> None:
    rng, excesses = np.random.default_rng(3), []
    for _ in range(int(count)):
        instance = random_population_instance(rng)
        try:
            optimum = optimal_bic(instance)
        except ie.InputError:
            assert "plans for the refusals" in ie.evaluate("shielded-index", instance).notes[-1], instance
        else:
            excesses.append(excess(instance, optimum.lower_bound))
    summarise(excesses)


def explorer() -> None:
    for first in ("beta(2,1)", "beta(3,2)", "beta(6,4)", "beta(12,8)"):
        instance = ie.Instance([first, "beta(1,1)"], 30)
        default, knife_edge = (
            ie.evaluate(f"shielded-explorer({margin})", instance).all_explored_by for margin in ("", "margin=0")
        )
        print(
            f"{instance}: {default} rounds, {knife_edge} with no margin, at least {least_sample_complexity(instance)}"
        )


def stress(worlds: str = "20000", *scenarios: str) -> None:
    """The default shield's regret over greedy's, when the agents are not those that it planned for."""
    for scenario in scenarios or ie.SCENARIOS:
        instance, ratios = ie.SCENARIOS[scenario], {}
        shield = ie.make_policy("shielded-index")
        for name, departure in ie.standard_departures(instance).items():
            if departure.actual_population is not None:
                shielded, greedy = (
                    ie.evaluate(policy, instance, worlds=int(worlds), workers=1, **departure.options).regret.mean
                    for policy in (shield, "greedy")
                )
                ratios[name] = round(shielded / greedy, 2)
        print(scenario, ratios, flush=True)


def batches() -> None:
    for batch in (100, 10_000, 1_000_000):
        for scenario in ("newcomer", "platform"):
            instance = ie.SCENARIOS[scenario].replace(batch=batch)
            for name in ("greedy", "shielded-batch", *["shielded-index"] * (batch == 10_000)):
                show(name, instance, f"{scenario}, batch {batch:,}")


def correlated() -> None:
    for case in REFERENCE["noiseless"]:
        title = f"{case['horizon']} noiseless rounds, optimum {case['optimal_bic_regret']}"
        show(KNIFE_EDGE, ie.Instance(case["arms"], case["horizon"]), title, worlds=200_000)
    for case in REFERENCE["mixtures"]:
        instance = ie.Instance(ie.Mixture(case["mixture"]), case["horizon"])
        for name in ("shielded-index", "shield(bayes-optimal)"):
            show(name, instance, f"mixture, optimum {case['optimal_bic_regret']}")


def arms(*counts: str) -> None:
    """The time to fit and check a shield for 200 rounds, on random Beta priors."""
    ie.make_policy("shielded-index(worlds=100)").fit(ie.Instance(["beta(2,1)", "beta(1,1)"] * 4, 20))
    for count in map(int, counts or (50, 100, 200, 500)):
        priors = [f"beta({a:.2f},{b:.2f})" for a, b in np.random.default_rng(count).uniform(1, 6, (count, 2))]
        started = time.process_time()
        ie.make_policy("shielded-index").fit(ie.Instance(priors, 200))
        print(f"{count} arms: {time.process_time() - started:.1f} s", flush=True)


if __name__ == "__main__":
    parts = regret, small, populations, explorer, stress, batches, correlated, arms
    {part.__name__: part for part in parts}[sys.argv[1]](*sys.argv[2:])
