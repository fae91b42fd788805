import re
from dataclasses import replace

import pytest

import incentive_env as ie
from incentive_env.reporting.latex import escape


@pytest.mark.parametrize(
    ("regret", "expected"),
    [
        (ie.Interval(1.5, 1.5, 1.5), "$1.50$"),
        (ie.Interval(1.5, 1.25, 1.75), r"$1.50 \pm 0.25$"),
        (ie.Interval(1.5, 1.499, 1.501), r"$1.50 \pm 0.001$"),
        (ie.Interval(10, 3.8, 10.1), "${10.00}^{+0.10}_{-6.20}$"),
        (ie.Interval(45400, 45300, 45500), r"$45{,}400 \pm 100$"),
        (ie.Interval(2e-7, 2e-7, 2e-7), r"$2.00 \times 10^{-7}$"),
    ],
)
def test_a_regret_comes_with_its_interval(board, tmp_path, regret, expected):
    tabular = replace(board["greedy"], regret=regret).to_latex(tmp_path / "table.tex")
    assert f"\ngreedy & {expected} & " in tabular
    assert (tmp_path / "table.tex").read_text() == tabular


def test_names_stay_text(board):
    assert escape(r"[a]_b & 5% \input{x} --") == r"{[}a{]}\_b \& 5\% \textbackslash{}input\{x\} -{}-"
    tabular = replace(board["uniform"], policy="a & b \\\\\n$x^2$ #1").to_latex()
    rows = [line for line in tabular.splitlines() if line.endswith(r"\\")]
    assert len(rows) == 2
    assert len({len(re.findall(r"(?<!\\)&", row)) for row in rows}) == 1
