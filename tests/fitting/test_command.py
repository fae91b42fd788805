import pytest

import incentive_env as ie

HOSTILE = '=x.y "[red]\x1b<b>'


@pytest.fixture
def log(tmp_path):
    groups = ["books", '"' + HOSTILE.replace('"', '""') + '"']
    rows = [f"{group},{successes},10" for group in groups for successes in range(11)]
    (path := tmp_path / "log.csv").write_text("\n".join(["kind,likes,views", *rows, "rare,1,2"]))
    return [path, "--group", "kind", "--successes", "likes", "--trials", "views"]


def test_json_holds_the_priors_and_the_reasons(run_cli, log):
    finished = run_cli("fit", *log, "--json")
    assert finished.status == 0
    assert finished.json["priors"] == {name: {"alpha": 1, "beta": 1} for name in (HOSTILE, "books")}
    assert list(finished.json["skipped"]) == ["rare"]
    assert "group 'rare' has no prior: too little data" in finished.err


def test_the_saved_scenario_keeps_the_names(run_cli, log, tmp_path):
    finished = run_cli("fit", *log, "--out", tmp_path / "s.toml", "--horizon", 7)
    assert r'=x.y "[red]\x1b<b>' in finished.out
    instance = ie.load_scenario(tmp_path / "s.toml")
    assert (instance, instance.names) == (ie.Instance(["beta(1,1)"] * 2, 7), (HOSTILE, "books"))


def test_a_failed_fit_writes_nothing(run_cli, log, tmp_path):
    data = log[0].read_text()
    assert "ends in .toml" in run_cli("fit", *log, "--out", log[0]).err
    assert log[0].read_text() == data
    log[0].write_text(data.split('\n"')[0])
    (tmp_path / "s.toml").write_text("earlier")
    finished = run_cli("fit", *log, "--out", tmp_path / "s.toml", "--force")
    assert (finished.status, finished.out) == (2, "")
    assert "needs two groups" in finished.err
    assert (tmp_path / "s.toml").read_text() == "earlier"


def test_a_missing_file_is_named(run_cli, tmp_path):
    finished = run_cli("fit", tmp_path / "absent.csv")
    assert finished.status == 2
    assert "absent.csv: No such file" in finished.err


def test_a_file_is_replaced_only_with_force(run_cli, log, tmp_path):
    (out := tmp_path / "mine.toml").write_text("# by hand")
    finished = run_cli("fit", *log, "--out", out)
    assert (finished.status, out.read_text()) == (2, "# by hand")
    assert "--force" in finished.err
    assert run_cli("fit", *log, "--out", out, "--force").status == 0
    assert ie.load_scenario(out).num_arms == 2


def test_particular_items_from_a_log_with_no_header_and_no_groups(run_cli, tmp_path):
    rows = [f"book {item}\t{int(trial < item)}" for item in range(11) for trial in range(10)]
    (path := tmp_path / "log.data").write_text("\n".join(rows))
    reading = [path, "--columns", "book,liked", "--no-group", "--item", "book", "--outcome", "liked"]
    finished = run_cli("fit", *reading, "--existing", "book 3", "--best", 1, "--json", "--out", tmp_path / "s.toml")
    arms = {"book 3": "beta(4,8)", "book 10": "beta(11,1)", "new item": "beta(1,1)"}
    assert finished.json["arms"] == arms
    assert ie.load_scenario(tmp_path / "s.toml").to_dict() == ie.Instance(arms, 1000).to_dict()
    assert list(run_cli("fit", *reading, "--best", 2, "--no-new", "--json").json["arms"]) == ["book 10", "book 9"]
