"""For the tests, the docstrings and the manual alike: draw off screen, and leave nothing behind."""

import matplotlib.pyplot as plt
import pytest

from skcluster.selection import clear_cache

collect_ignore = ["doc/_build"]  # it holds copies of the examples, which collecting would run

plt.switch_backend("agg")


@pytest.fixture(autouse=True)
def leave_nothing_behind():
    yield
    plt.close("all")
    clear_cache()
