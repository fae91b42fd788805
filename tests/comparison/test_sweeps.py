import importlib
import os
import sys
import threading

import joblib
import numpy as np
import pytest

import incentive_env as ie
from incentive_env.comparison import jobs
from incentive_env.comparison.fingerprint import fingerprint

SCENARIOS = {"two": ie.Instance(["beta(6,4)", "beta(1,1)"], 10), "three": ie.Instance(["beta(1,1)"] * 3, 8)}
POLICIES = {"thompson": "thompson", "mine": lambda history: history.mean.argmax(axis=1)}


def run(policies=POLICIES, **options):
    return ie.sweep(policies, SCENARIOS, [0, 1], **{"worlds": 300, "method": "sampled"} | options)


def regrets(boards):
    return {(*key, name): report.regret for key, board in boards.items() for name, report in board.items()}


@pytest.fixture
def scored(monkeypatch):
    """The policies that were really scored, not reused."""
    calls = []
    monkeypatch.setattr(
        jobs,
        "evaluate",
        lambda policy, *args, **options: calls.append(policy) or ie.evaluate(policy, *args, **options),
    )
    return calls


def test_a_sweep_is_its_evaluations_in_any_order():
    boards = run()
    assert (
        boards["three", 1]["thompson"].regret
        == ie.evaluate("thompson", SCENARIOS["three"], worlds=300, seed=1, method="sampled").regret
    )
    assert regrets(boards) == regrets(run(dict(reversed(POLICIES.items()))))
    assert len(boards.to_frame()) == 8


def test_an_interrupted_sweep_resumes(tmp_path, scored):
    def interrupt(done, total):
        if done == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(store=tmp_path, progress=interrupt)
    resumed = run(store=tmp_path)
    assert len(scored) == 8
    next(tmp_path.glob("*.json")).write_text("{")
    assert regrets(run(store=tmp_path)) == regrets(resumed)
    assert len(scored) == 9
    assert regrets(run()) == regrets(resumed)


def test_changed_settings_or_policies_are_never_reused(tmp_path, scored):
    def always(arm):
        return {"mine": lambda history: np.full(len(history), arm)}

    for policies, options in [
        (always(0), {}),
        (always(1), {}),
        (always(1), {"worlds": 301}),
        (always(1), {"method": "auto"}),
    ]:
        run(policies, store=tmp_path, **options)
    assert len(scored) == 16
    run(always(0), store=tmp_path)
    assert len(scored) == 16


def test_fingerprint_follows_code_that_pickle_takes_by_name(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "own_policy.py").write_text(
        "import incentive_env as ie\nimport own_helper\n\n"
        "class Mine(ie.Policy):\n    def __call__(self, history):\n        return own_helper.pick(history)\n"
    )

    def after_writing(helper):
        (tmp_path / "own_helper.py").write_text(helper)
        importlib.invalidate_caches()
        for name in ("own_policy", "own_helper"):
            monkeypatch.delitem(sys.modules, name, raising=False)
        return fingerprint(ie.make_policy("own_policy:Mine"))

    source = "BONUS = 1\ndef pick(history):\n    return (history.mean + BONUS * history.std).argmax(axis=1)\n"
    assert after_writing(source) == after_writing(source)
    assert len({after_writing(text) for text in (source, source.replace("= 1", "= 2"), source.replace("+", "-"))}) == 3
    assert fingerprint(ie.make_policy("epsilon-greedy(0.1)")) != fingerprint(ie.make_policy("epsilon-greedy(0.2)"))


def test_a_failing_policy_costs_only_its_row():
    with pytest.warns(UserWarning, match="broken failed"):
        boards = run({"broken": lambda history: 1 / 0, "fine": "greedy"})
    assert all(list(board) == ["fine"] for board in boards.values())
    assert "ZeroDivisionError" in boards.failures["two", 0, "broken"]


def test_a_policy_that_kills_its_process_costs_only_its_row():
    with joblib.parallel_config(n_jobs=2), pytest.warns(UserWarning, match="crashed"):
        board = ie.compare({"fatal": lambda history: os._exit(1), "fine": "greedy"}, SCENARIOS["two"], worlds=100)
    assert list(board) == ["fine"]


def test_the_same_call_runs_on_a_dask_cluster():
    from distributed import Client

    here = os.getpid()

    def elsewhere(history):
        assert os.getpid() != here
        return history.mean.argmax(axis=1)

    cluster = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with Client(**cluster), joblib.parallel_config(backend="dask"):
        remote = run({"thompson": "thompson", "mine": elsewhere})
    assert regrets(remote) == regrets(run())


@pytest.mark.parametrize(
    ("policies", "cause"), [(["gredy"], "unknown policy"), ([], "at least one"), (["ucb", "ucb"], "more than one")]
)
def test_bad_lists_are_refused_before_any_work(policies, cause):
    with pytest.raises(ie.InputError, match=cause):
        ie.compare(policies)


@pytest.fixture
def own_module(tmp_path, monkeypatch):
    """Writes a module of the user's, and imports or reloads it."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    written = set()

    def write(name, source):
        (tmp_path / f"{name}.py").write_text(source)
        importlib.invalidate_caches()
        written.add(name)
        return importlib.reload(sys.modules[name]) if name in sys.modules else importlib.import_module(name)

    yield write
    for name in written:
        del sys.modules[name]


def test_workers_and_the_store_run_the_code_that_this_process_has_loaded(own_module, tmp_path):
    source = (
        "import numpy as np, chosen\nimport incentive_env as ie\n"
        "def function(history): return np.full(len(history), chosen.ARM)\n"
        "def lazy(history):\n    import chosen\n    return np.full(len(history), chosen.ARM)\n"
        "def cached(history): return np.full(len(history), chosen.arm())\n"
        "class Class(ie.Policy):\n    def __call__(self, history): return np.full(len(history), ARM)\nARM = "
    )
    for arm in (0, 1):
        own_module("chosen", f"import functools\nARM = {arm}\n@functools.cache\ndef arm(): return ARM")
        edited = own_module("edited", source + str(arm))
        policies = [edited.function, edited.lazy, edited.cached, edited.Class, "edited:function"]
        with joblib.parallel_config(n_jobs=2):
            board = ie.compare(policies, SCENARIOS["two"], worlds=100, store=tmp_path / "store")
        assert [report.rounds.recommended[0, arm] for report in board.values()] == [1] * 5


def test_copying_a_policy_leaves_its_class_alone():
    names = {"__name__": "notebook", "ie": ie, "np": np, "ARM": 0}
    exec("class Mine(ie.Policy):\n    def __call__(self, history): return np.full(len(history), ARM)", names)
    run([names["Mine"]()])
    names["ARM"] = 1
    assert run([names["Mine"]()])["two", 0]["Mine"].rounds.recommended[0, 1] == 1


def test_threads_leave_standard_output_alone():
    stdout, seen = sys.stdout, []

    class Watching(ie.Policy):
        def __call__(self, history):
            seen.append((threading.current_thread() is threading.main_thread(), id(sys.stdout)))
            return history.mean.argmax(axis=1)

    with joblib.parallel_config(backend="threading", n_jobs=2):
        assert regrets(run({"mine": Watching})) == regrets(run({"mine": POLICIES["mine"]}))
    assert set(seen) == {(False, id(stdout))}
    assert sys.stdout is stdout
