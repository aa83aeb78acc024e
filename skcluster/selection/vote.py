"""Ask each index for its pick."""

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd

from skcluster.metrics.indices import Abstention, Candidates, Index


class Ballots(NamedTuple):
    scores: pd.DataFrame  # k by index
    picks: dict[str, int]
    abstentions: dict[str, str]


def poll(indices: Mapping[str, Index], candidates: Candidates) -> Ballots:
    """Compute every index for every k. One that cannot pick says why, and the rest carry on."""
    ks = candidates.ks
    scores = {name: np.full(len(ks), np.nan) for name in indices}
    picks, abstentions = {}, {}
    for name, index in indices.items():
        for row, k in enumerate(ks):
            with suppress(Abstention):
                scores[name][row] = index.value_at(candidates, k)
        try:
            if index.rule is not None:
                picks[name] = index.rule(index, candidates)
            elif np.isnan(scores[name]).all():
                index.value_at(candidates, ks[-1])
        except Abstention as reason:
            abstentions[name] = str(reason)
        if name in picks and picks[name] not in ks:
            abstentions[name] = f"picks k={picks.pop(name)}, which is outside the range"
    return Ballots(pd.DataFrame(scores, index=ks), picks, abstentions)
