import runpy
from pathlib import Path

import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure

import incentive_env as ie

SMALL = ie.Instance(["beta(6,4)", "beta(1,1)"], 6)


def optimist(history, bonus, seed=0):
    return (history.mean + bonus * history.std).argmax(axis=1)


@pytest.fixture(scope="module")
def study():
    policies = [ie.Grid("epsilon-greedy", epsilon=np.linspace(0, 0.3, 4)[[3, 0, 1]]), "greedy"]
    return ie.sweep(policies, {"small": ie.Grid(SMALL, horizon=[4, 6])}, method="exact")


def test_each_point_is_its_own_evaluation_and_has_its_columns(study):
    frame = study.to_frame()
    assert list(frame)[:7] == ["scenario", "horizon", "seed", "rank", "policy", "family", "epsilon"]
    assert len(frame) == 8
    for row in frame.dropna(subset="epsilon").itertuples():
        alone = ie.evaluate(f"epsilon-greedy({row.epsilon})", SMALL.replace(horizon=row.horizon), method="exact")
        assert study[row.scenario, 0][row.policy].regret.mean == row.regret == alone.regret.mean
    assert set(study["small(horizon=4)", 0]) == {"greedy", *(f"epsilon-greedy(epsilon={x})" for x in (0.0, 0.1, 0.3))}
    assert study.to_frame("rounds").groupby("horizon")["round"].max().to_dict() == {4: 4, 6: 6}


def test_a_function_of_the_history_and_a_factory_give_the_same():
    def factory(bonus):
        return lambda history: optimist(history, bonus)

    grids = [ie.Grid(optimist, bonus=[0, 2], seed=[7]), ie.Grid(factory, bonus=[0, 2])]
    frame = ie.sweep(grids, [SMALL], worlds=200).to_frame()
    assert frame.groupby("bonus")["regret_if_obeyed"].nunique().tolist() == [1, 1]
    assert frame["regret_if_obeyed"].nunique() == 2
    assert (set(frame["seed"]), set(frame["policy_seed"].dropna())) == ({0}, {7})


def test_a_grid_varies_what_the_policy_meets():
    study = ie.sweep(["greedy"], {"s": ie.Grid(SMALL, actual_arms=[[1, 0], [0, 1]])}, actual_population="trusting")
    assert study["s(actual_arms=[1,0])", 0]["greedy"].regret.mean == 0
    # Three failures bring beta(6,4) below a half, and after two it ties.
    assert study["s(actual_arms=[0,1])", 0]["greedy"].regret.mean == pytest.approx(2.5)
    assert study["s(actual_arms=[0,1])", 0].setting.actual_population == ("trusting()",)


def test_the_plot_has_a_curve_for_a_grid_and_a_level_for_a_baseline(study):
    axes = Figure().subplots()
    study.plot(ax=axes)
    board = study["small(horizon=4)", 0]
    curves = [line.get_xydata().tolist() for line in axes.lines]
    assert [[x, board[f"epsilon-greedy(epsilon={x})"].regret.mean] for x in (0.0, 0.1, 0.3)] in curves
    assert [[x, board["greedy"].regret.mean] for x in (0, 1)] in curves
    study.plot("horizon", "obedience", ax=(axes := Figure().subplots()))
    assert [[4, 1], [6, 1]] in [line.get_xydata().tolist() for line in axes.lines]


def test_a_sweep_is_saved_whole(study, tmp_path):
    loaded = ie.load_results(study.save(tmp_path))
    assert loaded.to_frame().equals(study.to_frame())
    assert (loaded.to_latex(), str(loaded)) == ((tmp_path / "leaderboard.tex").read_text(), str(study))
    assert (tmp_path / "report.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (lambda: [ie.Grid("ucb", bonus=0.1)], "a list of values"),
        (lambda: [ie.Grid("ucb", bonus=[])], "at least one value"),
        (lambda: [ie.Grid("epsilon-greedy", epsilno=[0.1])], "takes epsilon"),
        (lambda: [ie.Grid("epsilon-greedy", epsilon=[0.1, 0.1])], "more than one"),
        (lambda: [ie.Grid(optimist, bonsu=[1])], "optimist takes history, bonus"),
        (lambda: [ie.Grid(ie.make_policy("ucb"), bonus=[1])], "needs a name, a class or a function"),
        (lambda: ["greedy", ie.Grid(SMALL, horizn=[5])], "did you mean 'horizon'"),
    ],
)
def test_a_bad_grid_gets_a_message(arguments, cause):
    with pytest.raises(ie.InputError, match=cause):
        ie.sweep(*arguments())


def test_the_tuning_example_is_short_and_gives_a_figure_and_a_table_with_error_bars(tmp_path, monkeypatch):
    example = Path(__file__).parents[2] / "examples" / "tune_a_policy.py"
    assert len(example.read_text().splitlines()) <= 15
    monkeypatch.chdir(tmp_path)
    study = runpy.run_path(str(example))["study"]
    pyplot.close("all")
    assert (tmp_path / "tuning.pdf").read_bytes().startswith(b"%PDF")
    regret = study["newcomer", 0]["optimist(bonus=0.3)"].regret
    assert (
        rf"optimist & 0.3 & ${regret:.2f} \pm {regret.high - regret.mean:.2f}$" in (tmp_path / "tuning.tex").read_text()
    )
