import pytest

from skcluster._runtime import memory


def test_a_container_limit_counts(tmp_path, monkeypatch):
    limit = tmp_path / "memory.max"
    monkeypatch.setattr(memory, "_CONTAINER_LIMITS", [limit])
    limit.write_text("max\n")
    assert memory.allocate((10**7,), "It", "Do less.").shape == (10**7,)
    limit.write_text("50000000\n")
    with pytest.raises(MemoryError, match=r"It needs 0\.1 GB.*Do less\."):
        memory.allocate((10**7,), "It", "Do less.")
