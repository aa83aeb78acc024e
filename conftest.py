"""For the tests, the docstrings and the manual alike: draw off screen, and leave no figure open."""

import matplotlib.pyplot as plt
import pytest

plt.switch_backend("agg")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")
