import runpy
from pathlib import Path

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_quickstart_keeps_the_gentoos_apart(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = runpy.run_path(str(EXAMPLES / "quickstart.py"))["held_out_table"]
    with_gentoos = table[table["Gentoo"] > 0]
    assert with_gentoos.sum().sum() == table["Gentoo"].sum() > 0
