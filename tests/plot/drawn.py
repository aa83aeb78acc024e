"""Read back what is on some axes."""

from itertools import combinations

import numpy as np
from matplotlib.colors import to_hex

from skcluster import plot


def texts(artists):
    return [artist.get_text() for artist in artists]


def legend_of(ax):
    return texts(ax.get_legend().get_texts())


def hexes(colors):
    return [to_hex(color) for color in colors]


def colors_of(labels):
    return hexes(plot.cluster_colors(labels))


def points_of(ax):
    """A map's points, their colours and their areas, without the centres."""
    layers = [layer for layer in ax.collections if layer.get_zorder() == 2]
    return (
        np.concatenate([layer.get_offsets().data for layer in layers]),
        np.array(hexes(np.concatenate([layer.get_facecolors() for layer in layers]))),
        np.concatenate([layer.get_sizes() for layer in layers]),
    )


def leaf_colors(ax):
    """The colours of a vertical tree's leaves, from the left."""
    lines = ax.collections[0]
    stems = zip(lines.get_segments(), hexes(lines.get_colors()), strict=True)
    return [color for _, color in sorted((xy[0, 0], color) for xy, color in stems if not xy[0, 1])]


def overlaps(artists):
    artists[0].figure.canvas.draw()
    boxes = [artist.get_window_extent().padded(-1) for artist in artists]
    return sum(a.overlaps(b) for a, b in combinations(boxes, 2))
