"""The memory left under Linux's control groups, by which containers, Slurm and systemd limit it.

psutil reports the host's memory. A limit may sit on the process's own group or on any above it,
and is shared with every process below that group.
"""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

_PROCESS = Path("/proc/self")

# By file system, which is version 1 or 2: the files of the limit and of the use, and the prefix of
# the statistics that include the groups below.
_NAMES = {
    "cgroup": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
    "cgroup2": ("memory.max", "memory.current", ""),
}


def bytes_left() -> list[int]:
    """What is left under each limit. The page cache is no use: it gives way when asked."""
    left = []
    with suppress(OSError, ValueError):  # not Linux
        for folder, (limit_file, usage_file, prefix) in _groups():
            with suppress(OSError, ValueError):  # no limit at this level
                left.append(int((folder / limit_file).read_text()))
                left[-1] -= int((folder / usage_file).read_text())
                statistics = dict(map(str.split, _lines(folder / "memory.stat")))
                for kind in "active_file", "inactive_file":
                    left[-1] += int(statistics.get(prefix + kind, 0))
    return left


def _groups() -> Iterator[tuple[Path, tuple[str, str, str]]]:
    """The folders of the process's groups and of their ancestors, as far as they are mounted."""
    own = {}
    for line in _lines(_PROCESS / "cgroup"):
        _, controllers, path = line.split(":", 2)
        if not controllers or "memory" in controllers.split(","):
            own["cgroup" if controllers else "cgroup2"] = PurePosixPath(path)
    for line in _lines(_PROCESS / "mountinfo"):
        _, _, _, root, mount_point, *_, system, _, options = line.split(" ")
        has_memory = system == "cgroup2" or "memory" in options.split(",")
        if system in own and has_memory and own[system].is_relative_to(root):
            below = own[system].relative_to(root)  # a container has only its own group mounted
            for level in below, *below.parents:
                yield Path(mount_point, level), _NAMES[system]


def _lines(path: Path) -> list[str]:
    return path.read_text(errors="surrogateescape").splitlines()
