"""The tables and learning curves of docs/rl.md. It takes about an hour of one core.

    python benchmarks/rl_table.py FOLDER [PATTERN ...]

Models and scores are kept in FOLDER, so it can be stopped, or shared between processes by patterns such as '*-seed0'.
"""

import argparse
import json
import time
from fnmatch import fnmatch
from itertools import product
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import incentive_env as ie
from incentive_agents.rl.settings import ALGORITHMS, RECIPES
from incentive_env.reporting.panels import line_style

ROWS = [*product(["newcomer"], ALGORITHMS), ("trio", "ppo")]
SEEDS = range(3)
FIGURE = Path(__file__).parent.parent / "docs" / "figures" / "rl_curves.png"


def measure(scenario, algorithm, recipe, seed, file):
    learner, began = (
        ie.make_policy(f"{algorithm}({recipe}, seed={seed}, checkpoint={str(file)!r})"),
        time.process_time(),
    )
    learner.fit(scenario)
    seconds = time.process_time() - began
    report = ie.evaluate(learner, scenario, workers=1)
    return {"cpu_seconds": seconds, "curve": learner.curve, **report.summary()}


def cell(runs):
    """The median regret with its range, and the median obedience."""
    low, median, high = np.quantile([run["regret"]["mean"] for run in runs], [0, 0.5, 1])
    return f"{median:.2f} ({low:.2f} to {high:.2f}), {np.median([run['obedience'] for run in runs]):.1%}"


def print_table(results):
    print("| Scenario | Algorithm |", " | ".join(RECIPES), "| CPU seconds |\n" + "|---" * 6 + "|")
    for row in ROWS:
        found = [results.get((*row, recipe)) for recipe in RECIPES]
        cells = [cell(runs) if runs else "" for runs in found]
        seconds = [f"{np.median([run['cpu_seconds'] for run in runs]):.0f}" for runs in found if runs]
        print("|", " | ".join([*row, *cells, ", ".join(seconds)]), "|")


def draw_curves(results):
    figure = Figure(figsize=(11, 6), layout="constrained")
    *panels, spare = figure.subplots(2, 3).flat
    for axes, (scenario, algorithm) in zip(panels, ROWS, strict=True):
        for index, recipe in enumerate(RECIPES):
            for run in results.get((scenario, algorithm, recipe), ()):
                steps, regret = (np.array([score[name] for score in run["curve"]]) for name in ("steps", "regret"))
                label = "shielded (if obeyed, before the shield)" if recipe == "shielded" else recipe
                axes.plot(steps / 1e6, regret, label=label, alpha=0.75, **line_style(index))
                best = np.argmin([score["regret_high"] for score in run["curve"]])
                axes.plot(steps[best] / 1e6, regret[best], "o", color=line_style(index)["color"], markersize=5)
        greedy = ie.evaluate("greedy", scenario).regret.mean
        axes.axhline(greedy, color="grey", linestyle="--", linewidth=1, label="greedy")
        axes.set(title=f"{algorithm} on {scenario}", xlabel="million steps", ylabel="regret", ylim=(0, 2.4 * greedy))
    lines = dict(zip(*reversed(panels[0].get_legend_handles_labels()), strict=True))
    spare.legend(lines.values(), lines, loc="center", frameon=False, title="Three seeds; a dot is the model kept")
    spare.set_axis_off()
    figure.savefig(FIGURE, dpi=90)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("patterns", nargs="*", default=["*"])
    args = parser.parse_args()
    runs = {
        f"{row[0]}-{row[1]}-{recipe}-seed{seed}": (*row, recipe, seed)
        for row, recipe, seed in product(ROWS, RECIPES, SEEDS)
    }
    for pattern, (name, run) in product(args.patterns, runs.items()):
        if fnmatch(name, pattern) and not (file := args.folder / f"{name}.json").exists():
            file.write_text(json.dumps(result := measure(*run, file.with_suffix(".zip"))))
            print(name, cell([result]), result["verdict"], f"{result['cpu_seconds']:.0f} s", flush=True)
    results = {}
    for name, run in runs.items():
        if (file := args.folder / f"{name}.json").exists():
            results.setdefault(run[:3], []).append(json.loads(file.read_text()))
    print_table(results)
    if sum(map(len, results.values())) == len(runs):
        draw_curves(results)


if __name__ == "__main__":
    main()
