import json

import numpy as np
import pytest

from incentive_env.claims import RECIPES
from incentive_env.claims.beyond import kremer_thresholds
from incentive_env.claims.finding import is_exponential, is_polynomial

FEWER_WORLDS = {4: 1000, 13: 20_000}


@pytest.mark.parametrize("number", RECIPES)
def test_every_claim_shows(number):
    finding = RECIPES[number](**({"worlds": FEWER_WORLDS[number]} if number in FEWER_WORLDS else {}))
    assert finding.beyond_the_paper == (number > 11)
    assert finding.verdict == ("shown in part" if number == 9 else "shown")
    assert {len(row) for row in finding.rows} == {len(finding.headers)}


def test_the_thresholds_give_the_reference_optimum(reference):
    assert kremer_thresholds(1000)[1:4] == pytest.approx([1, 2.463, 3.567], abs=1e-3)
    first = np.linspace(-1, 5, 200_001)[1::2]
    excess = (5 - first) ** 2 / 20
    for case in reference["noiseless"]:
        # Each round before the second arm is tried loses its excess, and trying it loses that and the gap.
        rounds_before = (kremer_thresholds(case["horizon"])[:, None] <= first).sum(axis=0)
        regret = rounds_before * excess + (rounds_before < case["horizon"]) * (excess + first)
        assert regret.mean() == pytest.approx(case["optimal_bic_regret"], abs=2e-4)


@pytest.mark.parametrize("x", [[16, 32, 64], [8, 16, 32, 64]])
def test_growth_is_told_apart(x):
    cubic, doubling = [size**3 + 100 for size in x], [1.2**size for size in x]
    assert (is_polynomial(x, cubic), is_exponential(x, cubic)) == (True, False)
    assert (is_polynomial(x, doubling), is_exponential(x, doubling)) == (False, True)
    assert is_polynomial(x, [4] * len(x))
    for base, power in [(1.01, 0), (1.0001, 0), (1.01, 2)]:
        assert not is_polynomial(x, [size**power * base**size for size in x])


def test_reproduce_saves_a_page_a_figure_and_the_numbers(run_cli, tmp_path):
    finished = run_cli("reproduce", "--claim", 7, "--claim", 5, "--out", tmp_path, "--json")
    assert [claim["number"] for claim in finished.json["claims"]] == [5, 7]
    assert json.loads((tmp_path / "claims.json").read_text()) == finished.json
    assert "(figures/claims/07.png)" in (tmp_path / "claims.md").read_text()
    assert (tmp_path / "figures/claims/07.png").read_bytes().startswith(b"\x89PNG")
    assert "5. Unexplorable arms: shown" in run_cli("reproduce", "--claim", 5, "--out", tmp_path).out


def test_reproduce_never_replaces_someone_elses_file(run_cli, tmp_path):
    (tmp_path / "claims.md").write_text("mine")
    finished = run_cli("reproduce", "--out", tmp_path)
    assert (finished.status, (tmp_path / "claims.md").read_text()) == (2, "mine")
    assert "would replace claims.md" in finished.err
