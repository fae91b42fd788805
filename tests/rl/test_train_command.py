import sys
from pathlib import Path

import pytest

from incentive_agents.rl import from_model
from incentive_env.envs.sb3 import IncentivizedBanditVecEnv

SMALL = ("--horizon", 8, "--json")


@pytest.mark.parametrize(
    ("arguments", "file"),
    [
        (("ppo(recipe='shielded')", "--steps", 256), "ppo-shielded-newcomer.zip"),
        (("shielded-index",), "shielded-index-newcomer.json"),
        (("a2c", "--steps", 256, "--out", "models/run.1"), "models/run.1.zip"),
        (("shield('dqn(steps=256)')", "--out", "both"), "both.zip"),
    ],
)
def test_what_it_saves_scores_what_it_printed(run_cli, arguments, file):
    trained = run_cli("train", *arguments, *SMALL)
    assert (trained.status, trained.json["path"]) == (0, file)
    assert [path for path in Path().rglob("*") if path.is_file()] == [Path(file)]
    assert run_cli("evaluate", file, *SMALL).json["regret"] == trained.json["regret"]


def test_it_shields_a_users_model_into_one_file(run_cli, make_model):
    from_model(make_model(normalized=True)).save("mine.zip")
    trained = run_cli("train", "shield('mine.zip')", "--out", "safe/model.zip", *SMALL).json
    scored = run_cli("evaluate", "safe/model.zip", *SMALL).json
    assert (scored["verdict"], scored["regret"]) == ("bic", trained["regret"])


def test_it_replaces_a_file_only_when_forced(run_cli):
    Path("mine.zip").write_text("precious")
    command = ("train", "ppo", "--steps", 128, "--out", "mine.zip", *SMALL)
    assert "--force" in run_cli(*command).err
    assert run_cli(*command, "--resume").status == run_cli(*command, "--force", "--worlds", 0).status == 2
    assert Path("mine.zip").read_text() == "precious"
    forced = run_cli(*command, "--force", "--seed", 7)
    assert "seed 7" in forced.json["notes"][1]


def test_ctrl_c_keeps_the_work_and_resume_finishes_it(run_cli, monkeypatch):
    step = IncentivizedBanditVecEnv.step_wait

    def interrupted(env):
        if env.core.episodes == 3:
            raise KeyboardInterrupt
        return step(env)

    with monkeypatch.context() as patch:
        patch.setattr(IncentivizedBanditVecEnv, "step_wait", interrupted)
        stopped = run_cli("train", "ppo(shielded)", "--steps", 1024, "--out", "run.zip", *SMALL)
    assert (stopped.status, stopped.out) == (130, "")
    assert "--resume" in stopped.err
    partial = run_cli("evaluate", "run.zip", *SMALL).json
    assert partial["verdict"] == "bic"
    assert "only 256 of 1,024" in partial["notes"][-1]
    resumed = run_cli("train", "ppo(shielded)", "--out", "run.zip", "--resume", *SMALL).json
    assert "best of 1,024 training steps" in resumed["notes"][-1]


@pytest.mark.parametrize(
    ("arguments", "why"),
    [
        (("greedy",), "nothing to learn"),
        (("shielded-index", "--steps", 5), "--steps is for the RL baselines"),
        (("ppo(steps=5)", "--steps", 6), "given twice"),
        (("ppo", "--steps", -1), "steps must be"),
        (("ppo", "--horizon", 10**6), "at most 25,000 rounds"),
        (("ppo", "--resume"), "no ppo-newcomer.zip to resume"),
        (("ppo", "--out", "model.json"), "saved as a .zip"),
        (("ppo", "--out", "file/model.zip"), "cannot write"),
    ],
)
def test_mistakes_are_refused_before_training(run_cli, arguments, why):
    Path("file").touch()
    result = run_cli("train", *arguments)
    assert result.status == 2
    assert why in result.err


@pytest.mark.parametrize(
    "command", [("train", "ppo"), ("evaluate", "recurrent-ppo"), ("evaluate", "model.zip"), ("bench", "--rl")]
)
def test_without_the_extra_commands_say_how_to_install_it(run_cli, monkeypatch, command):
    Path("model.zip").touch()
    for module in ("stable_baselines3", "sb3_contrib"):
        monkeypatch.setitem(sys.modules, module, None)
    result = run_cli(*command)
    assert result.status == 2
    assert "pip install" in result.err
    assert "[rl]" in result.err
