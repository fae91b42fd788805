"""The kernels without Numba, and Numba's cache after the source has changed."""

import json
import os
import subprocess
import sys

import pytest

PLAY = """
import json
import gymnasium as gym
import incentive_env as ie

mixed = ["uniform(0.2,0.9)", "beta(0.5,0.5)", "discrete({0:0.5,0.9:0.5})", "normal(0.5,1)", "uniform(0,1,noise=0)"]
instances = [
    ie.Instance(["beta(6,4)", "beta(1,1)"], 3),
    ie.Instance(mixed, 2, batch=50),
    ie.load_scenario("regimes", 2),
    ie.Instance(ie.Linear([[1, 0], [0, 1], [1, 1]], [0, 0], [[1, 0], [0, 1]]), 2),
]
results = [ie.evaluate("thompson", instances[0]).regret.mean]
for instance in instances:
    env = gym.make("IncentivizedBandit-v0", scenario=instance, reward="shaped", obedient=True)
    env.reset(seed=0)
    results += [float(env.step(1)[1]), *map(float, env.step(0)[0])]
    history = ie.History.from_counts(instance, 2, [1] * instance.num_arms, [0] * instance.num_arms)
    results += history.quantile(0.9)[0].tolist()
    obeyed = instance.replace(population="trusting")
    results.append(ie.evaluate("thompson", obeyed, worlds=8, method="sampled", workers=1).regret.mean)
print(json.dumps(results))
"""


def run(code, folder, **environment):
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=folder, env=os.environ | environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def test_plain_python_gives_the_compiled_results(tmp_path, capsys):
    exec(PLAY, {})
    assert run(PLAY, tmp_path, NUMBA_DISABLE_JIT="1") == pytest.approx(json.loads(capsys.readouterr().out), abs=1e-4)


def test_a_kernel_is_recompiled_when_a_module_that_it_uses_changes(tmp_path):
    package = tmp_path / "incentive_sample"
    package.mkdir()
    header = "from incentive_env.support.kernels import kernel\n"
    (package / "__init__.py").touch()
    (package / "middle.py").write_text("from incentive_sample.inner import (\n    inner,\n)\n")
    (package / "outer.py").write_text(
        header + "from incentive_sample.middle import inner\n@kernel\ndef outer():\n    return inner()\n"
    )
    call = "from incentive_sample.outer import outer; print([outer(), len(outer.stats.cache_hits)])"
    for value, cache_hits in ((1, 0), (1, 1), (22, 0)):
        (package / "inner.py").write_text(header + f"@kernel\ndef inner():\n    return {value}\n")
        assert run(call, tmp_path, NUMBA_CACHE_DIR=str(tmp_path), NUMBA_CACHE_LOCATOR_CLASSES="") == [value, cache_hits]
