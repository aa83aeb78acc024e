"""Write beside the points of a map, without writing over anything."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox

from skcluster._runtime.arrays import Floats, Integers
from skcluster._table import NOISE
from skcluster.plot import canvas
from skcluster.plot.fitted import sample_rows

_MOST_NAMES_TRIED = 300
_FEWEST_TO_COVER = 50  # a badge may sit on a cluster this large
_POINT_RADIUS, _STAR_RADIUS, _BADGE_REACH = 3, 6, 13  # points
_CORNERS = [(-1, 1), (1, 1), (-1, -1), (1, -1)]
_SIDES = [(1, 0), (-1, 0), (0, 1), (0, -1), *_CORNERS]


class Captions:
    """Places text on axes whose limits are final, remembering the room that is taken."""

    def __init__(self, ax: Axes, stars: Floats | None) -> None:
        canvas.lay_out(ax)
        self.ax, self.stars = ax, stars
        self.taken = [] if stars is None else self._boxes(stars, _STAR_RADIUS)

    def number_clusters(self, points: Floats, labels: Integers) -> None:
        """Put a badge by each cluster's star, or else by its most central row."""
        for label in np.unique(labels[labels != NOISE]).tolist():
            members = points[labels == label]
            # A member, because the mean of a curved cluster may lie in another.
            inner = members[np.square(members - members.mean(axis=0)).sum(axis=1).argmin()]
            badge = canvas.badge(self.ax, label, inner if self.stars is None else self.stars[label])
            for direction in [(0, 0)] * (len(members) >= _FEWEST_TO_COVER) + _CORNERS:
                badge.xyann = _BADGE_REACH * direction[0], _BADGE_REACH * direction[1]
                if self._is_free(box := badge.get_window_extent().padded(self._pixels(2))):
                    break
            self.taken.append(box)  # a badge stays even if crowded

    def name_rows(self, points: Floats, names: pd.Index) -> None:
        """Put each name on the first free side of its point, or leave it out."""
        self.taken += self._boxes(points, _POINT_RADIUS)
        for row in sample_rows(len(points), _MOST_NAMES_TRIED):
            has_star = self.stars is not None and (self.stars == points[row]).all(axis=1).any()
            margin = 1 + (_STAR_RADIUS if has_star else _POINT_RADIUS)
            text = self.ax.annotate(
                canvas.shorten(names[row]),
                tuple(points[row]),
                (0, 0),
                textcoords="offset points",
                fontsize="x-small",
                in_layout=False,
                **canvas.LITERAL,
            )
            for across, up in _SIDES:
                text.xyann = margin * across, margin * up
                text.set(ha=("center", "left", "right")[across], va=("center", "bottom", "top")[up])
                if self._is_free(box := text.get_window_extent()):
                    self.taken.append(box)
                    break
            else:
                text.remove()

    def _is_free(self, box: Bbox) -> bool:
        is_inside = self.ax.bbox.count_contains(box.get_points()) == 2
        return is_inside and not box.count_overlaps(self.taken)

    def _boxes(self, points: Floats, radius: float) -> list[Bbox]:
        margin = self._pixels(radius)
        return [Bbox([at - margin, at + margin]) for at in self.ax.transData.transform(points)]

    def _pixels(self, points: float) -> float:
        return points * self.ax.figure.dpi / 72
