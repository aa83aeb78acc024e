"""Pictures as data inside the page."""

from base64 import b64encode
from collections.abc import Callable
from io import BytesIO
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from skcluster import plot
from skcluster.report.study import Study

_MOST_POINTS = 5000
# Text stays text, so that the browser's fonts draw any script. The salt makes the file repeatable.
_SETTINGS: Any = {"svg.fonttype": "none", "svg.hashsalt": "skcluster"}


def as_image(draw: Callable[[Axes], object], width: float, height: float) -> str:
    """A data URL. As an image, an SVG file can run no script. Small, to be read on a phone."""
    figure, file = Figure((width, height), layout="constrained"), BytesIO()
    draw(figure.subplots())
    with mpl.rc_context(_SETTINGS):
        figure.savefig(file, format="svg", dpi=200, metadata={"Date": None, "Creator": None})
    return f"data:image/svg+xml;base64,{b64encode(file.getvalue()).decode()}"


def cluster_map(study: Study) -> str | None:
    if study.is_confidential:  # each point is a row
        return None

    def draw(ax: Axes) -> None:
        fitted = study.fitted
        plot.clusters(
            fitted.estimator,
            fitted.X,
            names=fitted.names,
            max_rows=_MOST_POINTS,
            centers=False,
            row_names=False,
            legend=False,
            ax=ax,
        )
        for points in ax.collections:
            points.set_rasterized(True)

    return as_image(draw, 5.2, 4.4)
