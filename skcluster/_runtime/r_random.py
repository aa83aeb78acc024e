"""R's random stream, so that a seed from an R script draws the same rows."""

import numpy as np

from skcluster._runtime.arrays import Floats, Integers

_LARGEST_POOL = 10**7  # above it, R draws from all the numbers and discards repeats


class RStream:
    """The state after R's ``set.seed(seed)``, with the default generator since R 3.6."""

    def __init__(self, seed: int) -> None:
        words = [seed % 2**32]
        for _ in range(675):
            words.append((69069 * words[-1] + 1) % 2**32)
        self._generator = np.random.MT19937(0)
        key = np.array(words[52:], dtype=np.uint32)
        self._generator.state = {"bit_generator": "MT19937", "state": {"key": key, "pos": 624}}

    def sample(self, n: int, size: int) -> Integers:
        """``sample.int(n, size) - 1``."""
        if n > _LARGEST_POOL and size <= n / 2:
            seen: dict[int, None] = {}
            while len(seen) < size:
                seen.setdefault(self._below(n))
            return np.array(list(seen))
        drawn = []
        refilled: dict[int, int] = {}  # the places in the pool 0 ... n - 1 that have changed
        for last in range(n - 1, n - 1 - size, -1):
            place = self._below(last + 1)
            drawn.append(refilled.get(place, place))
            refilled[place] = refilled.get(last, last)
        return np.array(drawn)

    def uniform(self, size: int) -> Floats:
        """``runif(size)``."""
        return self._generator.random_raw(size) / 2**32

    def _below(self, limit: int) -> int:
        n_bits = (limit - 1).bit_length()
        while True:
            value = 0
            for _ in range(n_bits // 16 + 1):
                value = value << 16 | int(self._generator.random_raw()) >> 16
            value &= (1 << n_bits) - 1
            if value < limit:
                return value
