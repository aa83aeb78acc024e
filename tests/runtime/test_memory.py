"""The memory guard, on made-up trees of control groups."""

import pytest

from skcluster._runtime import cgroups, memory

MB = 10**6


@pytest.fixture(params=[1, 2], ids=["v1", "v2"])
def groups(request, tmp_path, monkeypatch):
    """Returns a function that puts the process in a group, and sets (limit, use, cache) in MB."""
    is_v1, mount = request.param == 1, tmp_path / "mount"
    monkeypatch.setattr(cgroups, "_PROCESS", tmp_path)

    def arrange(own, levels, root="/"):
        membership = f"5:cpu:/other\n4:hugetlb,memory:{own}\n0::/\n" if is_v1 else f"0::{own}\n"
        (tmp_path / "cgroup").write_text(membership)
        system = "cgroup cgroup rw,hugetlb,memory" if is_v1 else "cgroup2 cgroup2 rw"
        (tmp_path / "mountinfo").write_text(
            f"20 1 8:1 / / rw - ext4  rw\n30 20 0:26 {root} {mount} rw shared:4 - {system}\n"
        )
        for path, (limit, used, cache) in levels.items():
            prefix, half = "total_" if is_v1 else "", cache * MB // 2
            unlimited = 2**63 - 4096 if is_v1 else "max"
            files = {
                "memory.limit_in_bytes" if is_v1 else "memory.max": (limit or 0) * MB or unlimited,
                "memory.usage_in_bytes" if is_v1 else "memory.current": (used + cache) * MB,
                "memory.stat": f"{prefix}active_file {half}\n{prefix}inactive_file {half}",
            }
            (mount / path).mkdir(parents=True, exist_ok=True)
            for name, content in files.items():
                (mount / path / name).write_text(f"{content}\n")

    return arrange


@pytest.mark.parametrize(
    ("job", "step", "left"),
    [
        ((None, 30, 0), (50, 10, 0), 40),
        ((70, 10, 0), (None, 10, 0), 60),
        ((90, 80, 0), (50, 10, 0), 10),
        ((90, 20, 70), (None, 10, 60), 70),
        ((50, 51, 0), (None, 10, 0), 0),
    ],
    ids=["own limit", "an ancestor's", "others' use", "page cache", "overdrawn"],
)
def test_the_tightest_level_counts(groups, job, step, left):
    groups("/slurm/job/step", {"slurm/job": job, "slurm/job/step": step, "slurm/next": (1, 0, 0)})
    assert memory.available_bytes() == left * MB


@pytest.mark.parametrize(("own", "root"), [("/", "/"), ("/docker/a", "/docker/a")])
def test_a_container_that_sees_only_its_own_group(groups, own, root):
    groups(own, {"": (50, 10, 0)}, root)
    assert memory.available_bytes() == 40 * MB


def test_another_groups_mount_does_not_count(groups):
    groups("/a", {"": (50, 10, 0)}, root="/b")
    assert cgroups.bytes_left() == []


def test_what_does_not_fit_is_refused(groups):
    groups("/job", {"job": (None, 10, 0)})
    assert memory.allocate((10**7,), "It", "Do less.").shape == (10**7,)
    groups("/job", {"job": (50, 10, 0)})
    with pytest.raises(MemoryError, match=r"It needs 0\.1 GB.*Do less\."):
        memory.allocate((10**7,), "It", "Do less.")


def test_a_system_without_control_groups(tmp_path, monkeypatch):
    monkeypatch.setattr(cgroups, "_PROCESS", tmp_path)
    assert cgroups.bytes_left() == []
    assert memory.available_bytes() > 0
