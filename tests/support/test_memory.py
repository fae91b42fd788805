import pytest

from incentive_env.support import memory
from incentive_env.support.errors import TooLargeError, require_memory

MB = 10**6
V2 = {"memory.max": 500 * MB, "memory.current": 400 * MB, "memory.stat": f"anon 1\ninactive_file {100 * MB}\n"}
V1 = {
    "memory.limit_in_bytes": 500 * MB,
    "memory.usage_in_bytes": 400 * MB,
    "memory.stat": f"inactive_file 0\ntotal_inactive_file {100 * MB}\n",
}


@pytest.mark.parametrize(
    ("membership", "groups"),
    [
        ("0::/", {".": V2}),
        ("0::/cluster/job/step", {"cluster/job": V2, "cluster/job/step": V2 | {"memory.max": "max"}}),
        ("5:cpu,cpuacct:/docker/abc\n4:memory:/docker/abc\n0::/", {"memory": V1}),
    ],
)
def test_work_past_a_containers_limit_is_refused(tmp_path, monkeypatch, membership, groups):
    for group, files in groups.items():
        (tmp_path / group).mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            (tmp_path / group / name).write_text(f"{content}".strip() + "\n")
    (tmp_path / "membership").write_text(membership)
    monkeypatch.setattr(memory, "MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(memory, "CGROUPS", tmp_path)
    assert memory.free_memory() == 200 * MB
    with pytest.raises(TooLargeError, match=r"0\.2 GB is free"):
        require_memory(300 * MB, "this")


def test_without_control_groups_the_machine_decides(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "MEMBERSHIP", tmp_path / "missing")
    assert 200 * MB < memory.free_memory() <= memory.psutil.virtual_memory().total
