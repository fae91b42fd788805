import re
import shutil
from pathlib import Path

import pandas as pd
import pytest

import incentive_env as ie
from incentive_env.reporting import page
from incentive_env.reporting.folder import check_folder, saving
from incentive_env.reporting.saving import FILES


@pytest.fixture(scope="module")
def saved(hostile, tmp_path_factory):
    return hostile.save(tmp_path_factory.mktemp("saved") / "new" / "folder")


@pytest.fixture
def folder(saved, tmp_path):
    return shutil.copytree(saved, tmp_path / "copy")


def snapshot(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_the_folder_loads_back(hostile, saved):
    assert {path.name for path in saved.glob("[!.]*")} == set(FILES)
    assert ie.load_results(saved).summary() == hostile.summary()


def test_the_page_is_self_contained_and_names_are_text(saved):
    html = (saved / "report.html").read_text(encoding="utf-8")
    assert re.findall(r'(?:src|href)="(.{5})', html) == ["data:"] * 4
    assert "<script" not in html
    assert "in round 1 it recommends &#34;&lt;script&gt;x&lt;/script&gt;&#34; (arm 0)" in html


def test_no_cell_is_a_formula_and_numbers_stay_numbers(saved):
    arms = pd.read_csv(saved / "arms.csv")
    assert {"'=1+1", r"a\x1b[2J\nb\x00"} <= set(arms["name"]) & set(arms["policy"])
    assert arms["least_margin"].min() == pytest.approx(-0.25)
    for path in saved.glob("*.csv"):
        assert not re.search("(^|,)=|[\0\x1b]", path.read_text(encoding="utf-8"), re.MULTILINE)


def test_saving_again_replaces_only_earlier_results(board, folder):
    (folder / "notes.txt").write_text("mine")
    board["sampled"].save(folder)
    assert ie.load_results(folder).summary() == board["sampled"].summary()
    assert (folder / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("name", FILES)
def test_a_users_own_or_edited_file_is_never_replaced(board, folder, tmp_path, name):
    for place in (folder, folder / "fresh"):
        place.mkdir(exist_ok=True)
        (place / name).write_text("mine")
        before = snapshot(place)
        with pytest.raises(ie.InputError, match=f"would replace {name},"):
            board.save(place)
        assert snapshot(place) == before


def test_an_interrupted_save_leaves_the_last_one_whole(board, folder, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    before = snapshot(folder)
    monkeypatch.setattr(page, "scores_page", interrupt)
    with pytest.raises(KeyboardInterrupt):
        board.save(folder)
    assert snapshot(folder) == before


def test_a_file_in_the_way_is_found_before_the_work(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(ie.InputError, match="not a folder"):
        check_folder(tmp_path / "file" / "out", FILES)


@pytest.mark.filterwarnings("error")
def test_a_board_of_failures_alone_is_shown_and_saved(board, tmp_path):
    empty = ie.Leaderboard(board.setting, {}, board.failures)
    assert "broken failed" in str(empty)
    assert ie.load_results(empty.save(tmp_path)).failures == board.failures


def save_text(folder, text, files=("a.csv", "b.csv", "c.csv"), outdated=()):
    with saving(folder, files, outdated) as paths:
        for path in paths.values():
            path.write_text(text)


@pytest.mark.parametrize("locked", ["a.csv", "b.csv", "c.csv"])
def test_a_locked_file_leaves_the_old_run_whole_and_the_next_save_works(tmp_path, monkeypatch, locked):
    def replace(source, target, replace=Path.replace):
        if locked in (source.name, target.name):
            raise PermissionError(13, "Access is denied")
        return replace(source, target)

    save_text(tmp_path, "old")
    before = snapshot(tmp_path)
    with monkeypatch.context() as excel:
        excel.setattr(Path, "replace", replace)
        with pytest.raises(ie.InputError, match=f"{locked} .*close it"):
            save_text(tmp_path, "new", ("added.csv", "a.csv", "b.csv", "c.csv"))
    assert snapshot(tmp_path) == before
    save_text(tmp_path, "new")
    assert {path.read_text() for path in tmp_path.glob("*.csv")} == {"new"}


def test_files_of_an_earlier_kind_of_run_go_unless_they_were_edited(tmp_path):
    save_text(tmp_path, "old")
    (tmp_path / "c.csv").write_text("mine")
    save_text(tmp_path, "new", ["a.csv"], outdated=["a.csv", "b.csv", "c.csv"])
    assert {path.name: path.read_text() for path in tmp_path.glob("*.csv")} == {"a.csv": "new", "c.csv": "mine"}
