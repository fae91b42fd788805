import json

import pytest

from incentive_env.claims import RECIPES
from incentive_env.claims.finding import is_exponential, is_polynomial


@pytest.mark.parametrize("number", [1, 2, 3, 5, 7, 10, 11])
def test_the_quick_claims_show(number):
    finding = RECIPES[number]()
    assert finding.verdict == "shown"
    assert {len(row) for row in finding.rows} == {len(finding.headers)}


def test_growth_is_told_apart():
    x = [16, 32, 64]
    cubic, doubling = [size**3 + 100 for size in x], [1.2**size for size in x]
    assert (is_polynomial(x, cubic), is_exponential(x, cubic)) == (True, False)
    assert (is_polynomial(x, doubling), is_exponential(x, doubling)) == (False, True)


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
