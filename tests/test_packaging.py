import subprocess
import sys
from importlib.metadata import entry_points

import pytest

import incentive_agents
import incentive_env


@pytest.mark.parametrize(
    "package", [incentive_env, incentive_env.theory, incentive_agents], ids=lambda package: package.__name__
)
def test_every_public_name_loads(package):
    assert all(getattr(package, name) is not None for name in package.__all__)


@pytest.mark.parametrize("group", ["policies", "policy_files", "policy_adapters"])
def test_every_entry_point_loads(group):
    factories = [point.load() for point in entry_points(group=f"incentive_env.{group}")]
    assert factories
    assert all(map(callable, factories))


def test_policies_work_beside_a_module_called_agents_and_load_nothing_heavy(tmp_path):
    (tmp_path / "agents.py").write_text("raise RuntimeError('this file has nothing to do with the package')")
    code = (
        "import sys, incentive_agents, incentive_env as ie\n"
        "print(ie.evaluate('greedy', horizon=2).verdict, {'torch', 'matplotlib'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["bic", "set()"]
