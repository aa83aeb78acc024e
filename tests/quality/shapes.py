"""Random scenes of shapes in two or three columns, with each point's shape; -1 is noise."""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist
from scipy.stats import special_ortho_group

_MOST_ROWS = 3000


def scene(seed):
    random = np.random.default_rng([1, seed])
    kinds = [blobs, blobs, crowd, crowd, touching, figures, figures, figures]
    kinds += [rings, spirals, bands, solids]
    n_rows = int(log_uniform(random, 200, _MOST_ROWS))
    parts = kinds[seed % len(kinds)](random, n_rows)
    points = np.vstack(parts)
    groups = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
    if random.random() < 0.5:
        points = points @ special_ortho_group.rvs(points.shape[1], random_state=random)
    if random.random() < 0.25:
        size = int(len(points) * random.uniform(0.02, 0.12)), points.shape[1]
        margin = np.ptp(points, axis=0) * random.uniform(0, 0.2)
        noise = random.uniform(points.min(axis=0) - margin, points.max(axis=0) + margin, size)
        points, groups = np.vstack([points, noise]), np.append(groups, np.full(len(noise), -1))
    order = random.permutation(len(points))[:_MOST_ROWS]
    return pd.DataFrame(points[order]).add_prefix("x"), groups[order]


def log_uniform(random, low, high, size=None):
    return np.exp(random.uniform(np.log(low), np.log(high), size))


def sizes_of(random, n_rows, k, fewest=25):
    shares = log_uniform(random, 1, random.choice([1.01, 1.01, 3, 12, 60]), k)
    return np.maximum(n_rows * shares / shares.sum(), fewest).astype(int)


def blobs(random, n_rows):
    """Gaussians, from touching to far apart, round or long."""
    k, width = int(log_uniform(random, 2, 45)), random.choice([2, 3], p=[0.8, 0.2])
    spreads = log_uniform(random, 1, random.choice([1.01, 1.5, 4]), k)
    stretch, apart = random.choice([1.01, 1.6, 4]), log_uniform(random, 1.5, 4)
    centers, side = [], apart * spreads.mean() * k ** (1 / width)
    while len(centers) < k:
        center, side = random.uniform(-side, side, width), side * 1.002
        needed = apart * (spreads[: len(centers)] + spreads[len(centers)])
        if not centers or (cdist([center], centers)[0] > needed).all():
            centers.append(center)
    return [
        center
        + random.normal(size=(size, width))
        * (spread * log_uniform(random, stretch**-0.7, stretch**0.3, width))
        @ special_ortho_group.rvs(width, random_state=random)
        for center, spread, size in zip(
            centers, spreads, sizes_of(random, n_rows, k, 40), strict=True
        )
    ]


def crowd(random, n_rows):
    """Like Gaussians in patches, in which each one overlaps its neighbours."""
    k, apart = int(log_uniform(random, 2, 50)), log_uniform(random, 3, 6)
    centers, leap = np.zeros((1, 2)), random.choice([0, 0.15, 0.3])
    while len(centers) < k:
        step = apart * random.uniform(1, 1.4) * (2.5 if random.random() < leap else 1)
        center = random.choice(centers) + polar(step, random.uniform(0, 2 * np.pi, 1))
        if cdist(center, centers).min() >= apart:
            centers = np.vstack([centers, center])
    sizes = sizes_of(random, max(n_rows, random.choice([50, 200]) * k), k, 40)
    stretch = random.choice([1.01, 1.5])
    return [
        center + random.normal(size=(size, 2)) * log_uniform(random, 1 / stretch, stretch**0.3, 2)
        for center, size in zip(centers, sizes, strict=True)
    ]


def touching(random, n_rows):
    """Even discs and boxes, some of which touch."""
    k, circles = random.integers(2, 9), [(np.zeros((1, 2)), 1.0)]
    while len(circles) < k:
        (other, reach), radius = (
            circles[random.integers(len(circles))],
            log_uniform(random, 0.5, 1.5),
        )
        step = (reach + radius) * random.choice([1, 1.05, 1.15, 1.6])
        center = other + polar(step, random.uniform(0, 2 * np.pi, 1))
        if all(np.linalg.norm(center - at) > 0.99 * (radius + size) for at, size in circles):
            circles.append((center, radius))
    areas, parts = np.array([radius for _, radius in circles]) ** random.uniform(0, 2), []
    for (center, radius), n in zip(
        circles, (40 + n_rows * areas / areas.sum()).astype(int), strict=True
    ):
        disc = polar(random.random(n) ** random.uniform(0.5, 0.8), random.uniform(0, 2 * np.pi, n))
        box = random.uniform(-0.8, 0.8, (n, 2))
        parts.append(center + radius * (disc if random.random() < 0.7 else box))
    return parts


def polar(radii, angles):
    return np.column_stack([radii * np.cos(angles), radii * np.sin(angles)])


def figure(random, n):
    along, across = random.random(n), random.uniform(-1, 1, n) * log_uniform(random, 0.02, 0.2)
    match random.integers(7):
        case 0:
            return random.normal(size=(n, 2)) * log_uniform(random, 0.1, 0.35, 2)
        case 1:
            return polar(np.sqrt(random.random(n)), 2 * np.pi * along) * random.uniform(0.3, 0.9, 2)
        case 2:
            return random.uniform(-1, 1, (n, 2)) * random.uniform(0.25, 1, 2)
        case 3:
            return polar(1 + across, np.pi * random.uniform(0.7, 1.4) * along)
        case 4:
            return polar(1.2 + across, 2 * np.pi * along)
        case 5:
            return np.column_stack([3 * along - 1.5, across])
    return np.column_stack([3 * along - 1.5, 0.5 * np.sin(random.uniform(4, 10) * along) + across])


def figures(random, n_rows):
    """Discs, boxes, arcs, rings, lines and waves, packed with narrow gaps between them."""
    parts, side, gap = [], 0.3, log_uniform(random, 0.7, 4)
    for size in np.sort(sizes_of(random, n_rows, random.integers(2, 10), 50))[::-1]:
        points = figure(random, size) * log_uniform(random, 0.6, 1.5)
        spacing = np.median(KDTree(points).query(points, 5)[0][:, -1])
        others = KDTree(np.vstack(parts)) if parts else None
        while True:
            placed = points @ special_ortho_group.rvs(2, random_state=random)
            placed, side = placed + random.uniform(-side, side, 2), side * 1.01
            if others is None or others.query(placed)[0].min() > gap * spacing:
                break
        parts.append(placed)
    return parts


def rings(random, n_rows):
    blur, first = random.uniform(0.02, 0.13), random.choice([0, 1])
    radii = np.arange(random.integers(2, 5)) + first
    shares = (radii + 0.5) ** random.random()
    return [
        polar(radius, random.uniform(0, 2 * np.pi, n))
        + random.normal(size=(n, 2)) * (blur if radius else 0.15)
        for radius, n in zip(radii, (60 + n_rows * shares / shares.sum()).astype(int), strict=True)
    ]


def spirals(random, n_rows):
    k, turns = random.integers(2, 5), random.uniform(0.5, 1.6)
    n, parts = 100 + n_rows // k, []
    for arm in range(k):
        along = random.uniform(0.15, 1, n) if turns < 1 else np.sqrt(np.linspace(0.03, 1, n))
        blur = random.normal(size=(n, 2)) * random.uniform(0.02, 0.1) / (k * max(turns, 1))
        parts.append(polar(along, 2 * np.pi * (turns * along + arm / k)) + blur)
    return parts


def bands(random, n_rows):
    """Parallel lines or waves, or two moons."""
    k, blur = random.integers(2, 6), random.uniform(0.04, 0.2)
    length, height, parts = random.uniform(2, 8), random.choice([0, 0.7]), []
    for band, n in enumerate(sizes_of(random, n_rows, k, 80)):
        x = random.random(n)
        if k == 2 and height:
            line = polar(2, np.pi * (x + band)) + band * np.array([2, 1])
        else:
            line = np.column_stack([length * x, band + height * np.sin(length * x)])
        parts.append(line + random.normal(size=(n, 2)) * blur)
    return parts


def solids(random, n_rows):
    """A ball in a shell, a chain of rings, or figures with some depth."""
    kind, n = random.integers(3), 100 + n_rows // 3
    if kind == 0:
        shell = random.normal(size=(n, 3))
        shell *= random.uniform(0.9, 1.1, (n, 1)) / np.linalg.norm(shell, axis=1, keepdims=True)
        return [shell, random.normal(size=(n, 3)) * random.uniform(0.05, 0.2)]
    if kind == 1:
        parts = []
        for link in range(random.integers(2, 4)):
            x, y = polar(1, random.uniform(0, 2 * np.pi, n)).T
            ring = np.column_stack([x + 1.3 * link, y * (link % 2), y * (1 - link % 2)])
            parts.append(ring + random.normal(size=(n, 3)) * random.uniform(0.03, 0.1))
        return parts
    return [
        np.column_stack([part, random.normal(random.normal(), 0.1, len(part))])
        for part in figures(random, n_rows)
    ]
