"""How much memory this process may still take."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

MEMBERSHIP, CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# By controller, which is empty in cgroups v2: the files of the limit and the usage, and the prefix of the statistics.
_FILES = {
    "": ("memory.max", "memory.current", ""),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}


def free_memory() -> int:
    """In bytes. psutil sees the whole machine, but a container or a cluster's job may be allowed far less."""
    return min([psutil.virtual_memory().available, *_room_in_control_groups()])


def _room_in_control_groups() -> Iterator[int]:
    """Linux enforces the limit of the process's own group, and that of each group above it."""
    for line in MEMBERSHIP.read_text().splitlines() if MEMBERSHIP.exists() else ():
        _, controller, path = line.split(":", 2)
        if controller in _FILES:
            own = Path(path.lstrip("/"))
            for group in (own, *own.parents):
                # A container cannot see every group, and a group without a limit says "max".
                with suppress(OSError, ValueError):
                    yield _room(CGROUPS / controller / group, *_FILES[controller])


def _room(group: Path, limit_file: str, usage_file: str, prefix: str) -> int:
    limit, usage = (int((group / name).read_text()) for name in (limit_file, usage_file))
    statistics = dict(line.split() for line in (group / "memory.stat").read_text().splitlines())
    # The usage includes cached files, which the kernel drops before it kills anything.
    cached = sum(int(statistics.get(f"{prefix}{kind}_file", 0)) for kind in ("active", "inactive"))
    return max(limit - usage + cached, 0)
