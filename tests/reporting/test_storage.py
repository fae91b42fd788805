import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays

import incentive_env as ie
from incentive_env.reporting.storage import write_results

SAMPLES = Path(__file__).parent
VERSION_1 = SAMPLES / "results_v1.json"


def contents(report):
    return vars(report) | {"rounds": vars(report.rounds)}


def test_results_load_back_without_loss(board, hostile, tmp_path):
    for stored in (board, hostile):
        write_results(stored, tmp_path / "r.json")
        loaded = ie.load_results(tmp_path / "r.json")
        assert loaded.summary() == stored.summary()
        for name in stored:
            np.testing.assert_equal(contents(loaded[name]), contents(stored[name]))
            assert loaded[name].response.dtype == np.int64


@given(arrays(np.float64, array_shapes(max_dims=3)))
def test_any_array_keeps_its_bits(board, tmp_path_factory, array):
    path, report = tmp_path_factory.getbasetemp() / "bits.json", board["sampled"]
    write_results(replace(report, rounds=replace(report.rounds, gain=array)), path)
    loaded = ie.load_results(path).rounds.gain
    assert (loaded.shape, loaded.tobytes()) == (array.shape, array.tobytes())


def test_the_file_says_how_it_was_made(board, tmp_path):
    write_results(board["sampled"], tmp_path / "r.json")
    document = json.loads((tmp_path / "r.json").read_text())
    assert (document["format_version"], document["seed"], document["settings"]["horizon"]) == (2, 3, 12)
    assert document["package_version"][0].isdigit()


def test_version_1_opens():
    board = ie.load_results(VERSION_1)
    assert board.setting.names == ("old", "new")
    assert board["uniform"].regret.mean == pytest.approx(3 / 11)
    assert board["uniform"].rounds.margin[0, 1, 0] == pytest.approx(-0.1)
    assert board["greedy"].world_regret.mean() == board["greedy"].regret.mean


def test_version_1_keeps_every_field_that_it_had():
    """The summary beside the file is what the release that wrote it printed."""
    report = ie.load_results(SAMPLES / "report_v1.json")
    then, now = json.loads((SAMPLES / "report_v1_summary.json").read_text()), report.summary()
    # A sample's last first pull stays in the report, but is no longer offered as the sample complexity.
    assert report.all_explored_by == then.pop("all_explored_by") is not None
    for name, value in then.items():
        assert ({key: now[name][key] for key in value} if isinstance(value, dict) else now[name]) == value
    assert (report.subsidy, report.rounds.margin_error, report.obedience_by_type) == (None, None, (report.obedience,))
    assert report.responses.tolist() == [report.response.tolist()]
    assert report.to_frame("margins")["margin_error"].isna().all()
    assert "subsidy" not in str(report) + report.to_latex()


def test_version_2_opens():
    sweep = ie.load_results(SAMPLES / "results_v2.json")
    board = sweep["mixed(batch=2)", 0]
    assert (board.setting.arms["kind"], board.setting.batch) == ("mixture", 2)
    assert board.setting.actual_population == ("bayesian(share=0.5)", "trusting(share=0.5)")
    # In the only round, half are told the arm that is worse by 0.1, and only the trusting half of those pull it.
    report = board["epsilon-greedy(epsilon=1)"]
    assert (report.obedience_by_type, report.responses.tolist()) == ((0.5, 1), [[[0, 0]], [[0, 1]]])
    assert (report.regret.mean, report.subsidy.mean) == pytest.approx((2 * (0.1 + 0.1 / 4), 2 * 0.1 / 2))
    assert board["paid(uniform)"].rounds.payment[0].tolist() == pytest.approx([0, 0.1])
    assert sweep.to_frame()["epsilon"].max() == 1


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:900], "damaged"),
        (lambda text: text.replace('"data": "', '"data": "AAAA'), "damaged"),
        (lambda text: text.replace('"format_version": 1', '"format_version": 99'), "upgrade"),
        (lambda text: text.replace('"low": ', '"low": NaN, "x": '), "low must be a finite number"),
        (lambda text: "[1, 2]", "not a results file"),
    ],
)
def test_a_bad_file_gets_a_message(tmp_path, damage, message):
    (tmp_path / "results.json").write_text(damage(VERSION_1.read_text()))
    with pytest.raises(ie.InputError, match=message):
        ie.load_results(tmp_path)
