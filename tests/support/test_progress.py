import time

import pytest

from incentive_env.support import progress


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.delenv("INCENTIVE_ENV_PROGRESS", raising=False)
    for name in ("BAR_AFTER", "BAR_EVERY", "LINE_AFTER", "LINE_EVERY"):
        monkeypatch.setattr(progress, name, 0.005)


def test_quick_work_shows_nothing(capsys):
    assert list(progress.track("abc", "Spelling")) == ["a", "b", "c"]
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize("terminal", [False, True])
def test_long_work_shows_on_standard_error_with_its_inner_tasks(impatient, capsys, monkeypatch, terminal):
    monkeypatch.setattr(progress.Console, "is_terminal", terminal)
    monkeypatch.setenv("TERM", "xterm")
    shown, deadline = "", time.monotonic() + 20
    with progress.progress("[red]outer", 7) as task, progress.progress("inner"):
        task.advance(3)
        while not ("3 of 7" in shown and "inner" in shown) and time.monotonic() < deadline:
            time.sleep(0.01)
            out, err = capsys.readouterr()
            shown += err
            assert out == ""
    assert all(part in shown for part in ("[red]outer", "3 of 7", "inner"))


def test_it_can_be_turned_off(impatient, capsys, monkeypatch):
    monkeypatch.setenv("INCENTIVE_ENV_PROGRESS", "0")
    with progress.progress("work"):
        time.sleep(0.05)
    assert capsys.readouterr() == ("", "")
