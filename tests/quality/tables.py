"""Random tables with known groups, and with the nuisances of real ones."""

import numpy as np
import pandas as pd

from tests.quality.shapes import log_uniform


def table(seed):
    """Groups of unlike size and spread, seen through correlated, skewed and coded columns."""
    random = np.random.default_rng([2, seed])
    k = int(log_uniform(random, 2, 14))
    n_rows, width = int(log_uniform(random, 30 * k, 2000)), int(log_uniform(random, 4, 60))
    shares = random.dirichlet(np.full(k, random.choice([2, 5, 50])))
    groups = random.choice(k, n_rows, p=shares)

    rank = random.integers(1, min(k, width) + 1)  # of the groups' means
    centers = random.normal(size=(k, rank)) * np.arange(1, rank + 1) ** -random.random()
    hidden = centers[groups] * log_uniform(random, 1, 5) * k ** (0.5 / rank)
    for group in range(k):
        is_member = groups == group
        bend = np.eye(rank) + random.normal(size=(rank, rank)) * 0.3 / np.sqrt(rank)
        offsets = random.normal(size=(is_member.sum(), rank)) @ bend
        hidden[is_member] += offsets * log_uniform(random, 0.6, 1.4)
    is_telling = random.random(width) < random.uniform(0.4, 1.2)
    values = hidden @ random.normal(size=(rank, width)) * is_telling / np.sqrt(rank)

    n_factors = random.integers(4)  # that have nothing to do with the groups, such as size
    loadings = random.normal(size=(n_factors, width)) * log_uniform(random, 0.3, 1.5)
    values += random.normal(size=(n_rows, n_factors)) @ loadings
    noise = random.standard_t(random.choice([4, 10, 100]), (n_rows, width))
    values += noise * log_uniform(random, 0.3, 1.5)
    values = (values - values.mean(axis=0)) / values.std(axis=0)

    share_coded, share_skewed = random.choice([0, 0, 0.3, 0.6, 1]), random.choice([0, 0.3, 0.8])
    columns = [_column(random, each, groups, share_coded, share_skewed) for each in values.T]
    frame = pd.DataFrame(dict(enumerate(columns))).add_prefix("x")
    return frame.mask(random.random(frame.shape) < random.choice([0, 0, 0.05])), groups


def _column(random, values, groups, share_coded, share_skewed):
    if random.random() < share_coded:
        n_levels = int(log_uniform(random, 2, 8))
        chances = random.dirichlet(np.full(n_levels, 2))
        if random.random() < 0.6:
            codes = np.searchsorted(np.quantile(values, chances.cumsum()[:-1]), values)
        else:
            typical = random.choice(n_levels, groups.max() + 1, p=chances)[groups]
            is_typical = random.random(len(values)) < random.uniform(-0.3, 0.9)
            codes = np.where(is_typical, typical, random.choice(n_levels, len(values), p=chances))
        return pd.Categorical.from_codes(codes, list("abcdefgh"[:n_levels]))
    if random.random() < share_skewed:
        values = np.exp(values.clip(-5, 5) * random.uniform(0.3, 1.2))
    if random.random() < 0.15:  # a count or a rating
        values = np.round(values * random.uniform(0.7, 2))
    return values * log_uniform(random, 0.01, 100)
