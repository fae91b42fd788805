"""The tables and learning curves of docs/rl.md. It takes about an hour and a half of one core.

    python benchmarks/rl_table.py FOLDER [PATTERN ...]

Models and scores are kept in FOLDER, so it can be stopped, or shared between processes by patterns such as "*-seed0".
The patterns "stress" and "comparisons" make the other tables.
"""

import argparse
import json
import time
from fnmatch import fnmatch
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import incentive_env as ie
from incentive_agents import Shield
from incentive_agents.rl import load_model
from incentive_agents.rl.settings import ALGORITHMS, RECIPES

WORLDS, WORLDS_ON_TRIO = 10_000, 40_000
NEWCOMER = ie.load_scenario("newcomer")
MIXED = ["bayesian(share=0.5)", "bayesian(share=0.4,beliefs=[beta(7,4),beta(1,1)])", "trusting(share=0.1)"]
VARIANTS = {"mixed-agents": NEWCOMER.replace(population=MIXED), "batches-of-10": NEWCOMER.replace(batch=10)}
OTHERS = {"ladder": 3, "gaussian": 3, "regimes": 3, "courses": 3, "mixed-agents": 3, "batches-of-10": 3}
UNPRICED = [recipe for recipe in RECIPES if recipe != "priced"]
# How many training seeds each (scenario, algorithm, recipe) gets.
ROWS = {
    ("newcomer", "ppo", "priced"): 10,
    ("trio", "ppo", "priced"): 10,
    **{(scenario, "ppo", "priced"): seeds for scenario, seeds in OTHERS.items()},
    **{("newcomer", algorithm, "priced"): 5 for algorithm in ALGORITHMS if algorithm != "ppo"},
    **{
        ("newcomer", algorithm, recipe): 1 if recipe == "plain" and algorithm != "dqn" else 3
        for recipe in UNPRICED
        for algorithm in ALGORITHMS
    },
    **{("trio", "ppo", recipe): 1 for recipe in UNPRICED},
}
FIGURE = Path(__file__).parent.parent / "docs" / "figures" / "rl_curves.png"


def name_of(row, seed):
    return f"{'-'.join(row)}-seed{seed}"


def score(policy, scenario):
    worlds = WORLDS_ON_TRIO if scenario == "trio" else WORLDS
    report = ie.evaluate(policy, VARIANTS.get(scenario, scenario), worlds=worlds, workers=1)
    return {
        "regret": report.regret.mean,
        "high": report.regret.high,
        "obedience": report.obedience,
        "verdict": report.verdict,
    }


def measure(scenario, algorithm, recipe, seed, file):
    learner = ie.make_policy(f"{algorithm}({recipe}, seed={seed}, weights=final, checkpoint={str(file)!r})")
    began = time.process_time()
    learner.fit(VARIANTS.get(scenario, scenario))
    seconds, final = time.process_time() - began, score(learner, scenario)
    ends_best = min(learner.curve, key=lambda point: point["regret_high"]) == learner.curve[-1]
    best = final if ends_best else score(load_model(file, weights="best"), scenario)
    result = {"cpu_seconds": seconds, "curve": learner.curve, "final": final, "best": best}
    if recipe == "shielded":
        result["no_margin"] = score(Shield(load_model(file, weights="best").policy, seed, margin=0), scenario)
    return result


def spread(regrets):
    low, median, high = np.quantile(regrets, [0, 0.5, 1])
    return f"{median:.2f} ({low:.2f} to {high:.2f})" if len(regrets) > 1 else f"{median:.2f}"


def table_row(row, runs):
    regrets = (spread([run[weights]["regret"] for run in runs]) for weights in ("final", "best"))
    obedience = min(run["final"]["obedience"] for run in runs)
    seconds = np.median([run["cpu_seconds"] for run in runs])
    cells = [*(f"`{name}`" for name in row), str(len(runs)), next(regrets), f"{obedience:.2%}", next(regrets)]
    return f"| {' | '.join(cells)} | {seconds:.0f} |"


def print_comparisons(results):
    """Other policies on the same instances, and the shielded recipe's best checkpoints in a shield with no margin."""
    names = ["newcomer", "trio", *OTHERS]
    print(f"| Regret of | {' | '.join(f'`{name}`' for name in names)} |\n" + "|---" * (len(names) + 1) + "|")
    for policy in ("greedy", "bic-thompson"):
        print(f"| `{policy}` | {' | '.join(regret_if_it_applies(policy, name) for name in names)} |")
    for row, runs in results.items():
        if row[2] == "shielded":
            print(*row, "with margin=0:", spread([run["no_margin"]["regret"] for run in runs]))


def regret_if_it_applies(policy, scenario):
    try:
        return f"{score(policy, scenario)['regret']:.2f}"
    except ie.InputError:
        return "Does not apply"


def print_stress(folder):
    """PPO's first seed of each recipe, on newcomer."""
    files = {recipe: folder / f"{name_of(('newcomer', 'ppo', recipe), 0)}.zip" for recipe in RECIPES}
    policies = {f"{recipe}, final": load_model(file, weights="final") for recipe, file in files.items()}
    policies |= {"shaped, best": load_model(files["shaped"], weights="best"), "greedy": "greedy"}
    boards = ie.stress(policies, "newcomer", worlds=WORLDS, workers=1)
    print(f"| | {' | '.join(policies)} |\n" + "|---" * (len(policies) + 1) + "|")
    for departure, board in boards.items():
        print(f"| {departure} | {' | '.join(f'{board[name].regret.mean:.2f}' for name in policies)} |")


def draw_curves(results):
    figure = Figure(figsize=(11, 6), layout="constrained")
    *panels, spare = figure.subplots(2, 3).flat
    for axes, (scenario, algorithm) in zip(
        panels, [*(("newcomer", one) for one in ALGORITHMS), ("trio", "ppo")], strict=True
    ):
        for place, recipe in enumerate(RECIPES):
            label = "shielded (if obeyed, before the shield)" if recipe == "shielded" else recipe
            for run in results[scenario, algorithm, recipe]:
                steps, regret = (np.array([point[name] for point in run["curve"]]) for name in ("steps", "regret"))
                axes.plot(steps / 1e6, regret, label=label, alpha=0.75, color=f"C{place}", marker="os^v"[place], ms=3)
        greedy = ie.evaluate("greedy", scenario).regret.mean
        axes.axhline(greedy, color="grey", linestyle="--", linewidth=1, label="greedy")
        axes.set(title=f"{algorithm} on {scenario}", xlabel="million steps", ylabel="regret", ylim=(0, 2.4 * greedy))
    lines = dict(zip(*reversed(panels[0].get_legend_handles_labels()), strict=True))
    spare.legend(lines.values(), lines, loc="center", frameon=False, title="One line for each seed")
    spare.set_axis_off()
    figure.savefig(FIGURE, dpi=90)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("patterns", nargs="*", default=["*"])
    args = parser.parse_args()
    runs = {name_of(row, seed): (*row, seed) for row, seeds in ROWS.items() for seed in range(seeds)}
    for pattern in args.patterns:
        for name, run in runs.items():
            if fnmatch(name, pattern) and not (file := args.folder / f"{name}.json").exists():
                result = measure(*run, file.with_suffix(".zip"))
                file.write_text(json.dumps(result))
                print(
                    name,
                    result["final"],
                    f"best {result['best']['regret']:.2f}, {result['cpu_seconds']:.0f} s",
                    flush=True,
                )
    results = {}
    for name, run in runs.items():
        if (file := args.folder / f"{name}.json").exists():
            results.setdefault(run[:3], []).append(json.loads(file.read_text()))
    print("| Scenario | Algorithm | Recipe | Seeds | Final weights | Least obedience | Best checkpoint | CPU seconds |")
    print("|---" * 8 + "|", *(table_row(row, found) for row, found in results.items()), sep="\n")
    if any(fnmatch("stress", pattern) for pattern in args.patterns):
        print_stress(args.folder)
    if any(fnmatch("comparisons", pattern) for pattern in args.patterns):
        print_comparisons(results)
    if results.keys() == ROWS.keys():
        draw_curves(results)


if __name__ == "__main__":
    main()
