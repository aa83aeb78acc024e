"""For the tests, the docstrings and the manual alike: draw off screen, and leave no figure open."""

import matplotlib.pyplot as plt
import pytest

collect_ignore = ["doc/_build"]  # it holds copies of the examples, which collecting would run

plt.switch_backend("agg")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")
