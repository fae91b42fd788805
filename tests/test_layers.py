import ast
from pathlib import Path

import pytest

import agents
import incentive_env

PACKAGE = Path(incentive_env.__file__).parent


def imported_by(folder):
    nodes = [node for file in folder.rglob("*.py") for node in ast.walk(ast.parse(file.read_bytes()))]
    plain = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    return plain | {node.module for node in nodes if isinstance(node, ast.ImportFrom)}


def test_the_model_imports_no_other_layer():
    own = {name for name in imported_by(PACKAGE / "model") if name.startswith("incentive_env")}
    assert own
    assert all(name.startswith("incentive_env.model") for name in own)


def test_the_harness_knows_policies_only_by_name():
    assert "agents" not in {name.partition(".")[0] for name in imported_by(PACKAGE)}


@pytest.mark.parametrize("package", [incentive_env, incentive_env.theory, agents], ids=lambda package: package.__name__)
def test_every_public_name_loads(package):
    assert all(getattr(package, name) is not None for name in package.__all__)
