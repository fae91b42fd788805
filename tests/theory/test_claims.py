import json

import pytest

from incentive_env.claims import RECIPES
from incentive_env.claims.finding import is_exponential, is_polynomial


@pytest.mark.parametrize("number", RECIPES)
def test_every_claim_shows(number):
    finding = RECIPES[number](worlds=1000) if number == 4 else RECIPES[number]()
    assert finding.verdict == ("shown in part" if number == 9 else "shown")
    assert {len(row) for row in finding.rows} == {len(finding.headers)}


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
