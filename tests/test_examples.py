import re
import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parent.parent / "examples"


@pytest.fixture
def output_of(capsys, tmp_path, monkeypatch):
    def run(name):
        monkeypatch.chdir(tmp_path)
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out

    return run


def test_gymnasium_loop(output_of):
    assert "obedience: 100%" in output_of("gymnasium_loop.py")


def test_own_policy(output_of):
    output = output_of("own_policy.py")
    assert output.index("mine") < output.index("greedy")


def test_ppo_beats_greedy(output_of):
    regret = {name: float(value) for name, value in re.findall(r"(\w+): regret ([\d.]+)", output_of("train_ppo.py"))}
    assert regret["ppo"] < regret["greedy"]


def test_serve_a_shield(output_of):
    output = output_of("serve_a_shield.py")
    assert "sequel" in output
    assert "ratings moved a plan on" in output


def test_knowledge_gradient(output_of):
    rows = {
        line.split()[0]: line.split()[1:] for line in output_of("knowledge_gradient.py").splitlines() if "exact" in line
    }
    assert "not-bic" in rows["alone"]
    assert "bic" in rows["shielded"]
    assert float(rows["shielded"][0]) < float(rows["greedy"][0])
