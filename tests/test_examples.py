"""The manual's gallery runs every example. The quickstart is also run here, from elsewhere."""

import runpy
from pathlib import Path

import matplotlib.pyplot as plt

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_quickstart_keeps_the_gentoos_apart_and_shows_a_map(tmp_path, monkeypatch):
    shown = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(plt, "show", lambda: shown.append(plt.gca()))
    table = runpy.run_path(str(EXAMPLES / "quickstart.py"))["held_out_table"]
    with_gentoos = table[table["Gentoo"] > 0]
    assert with_gentoos.sum().sum() == table["Gentoo"].sum() > 0
    assert shown[0].get_xlabel().startswith("Coordinate 1")
    assert not list(tmp_path.iterdir())
