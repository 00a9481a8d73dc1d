"""The distribution of max(centre + scale * t, 0)², in time that does not grow with `LEVELS`.

Its mean and CRPS are sums of a quadratic in t over the levels above some cut, so they come from
running sums of t's powers.
"""

from functools import lru_cache

import numpy as np
from scipy.special import stdtrit

from headwater.arrays import Floats, Ints
from headwater.distribution import LEVELS, mean_of_quantiles

_TINY = 1e-150


class SquaredRoots:
    def __init__(self, freedom: int) -> None:
        self._t = stdtrit(freedom, LEVELS)
        terms = mean_of_quantiles(np.eye(len(LEVELS))) * self._t ** np.arange(3)[:, None]
        # For each power of t, its weighted sum from each level up; and the same times the level.
        self._sums, self._level_sums = (
            np.pad(np.cumsum(each[:, ::-1], axis=1)[:, ::-1], ((0, 0), (0, 1)))
            for each in (terms, terms * LEVELS)
        )

    def _first_above(self, root: Floats | float, centre: Floats, scale: Floats) -> Ints:
        return np.searchsorted(self._t, (root - centre) / np.maximum(scale, _TINY), side="right")

    def centre(self, mean: Floats, scale: Floats, within: float = 1e-9) -> Floats:
        """The centre that gives this mean, by Newton's method, to ``within`` scales."""
        centre = np.sqrt(np.maximum(mean, 0))
        for _ in range(30):
            sums = self._sums[:, self._first_above(0, centre, scale)]
            slope = np.maximum(2 * (centre * sums[0] + scale * sums[1]), _TINY)
            step = np.maximum(_quadratic(sums, centre, scale) - mean, 0) / slope
            centre = centre - step
            if not (step > within * scale).any():
                break
        return centre

    def crps(self, centre: Floats, scale: Floats, observed: Floats) -> Floats:
        """As twice the mean pinball loss over the levels, which is good to about 1%."""
        over = self._sums[:, self._first_above(np.sqrt(np.maximum(observed, 0)), centre, scale)]
        wet = self._level_sums[:, self._first_above(0, centre, scale)]
        excess = _quadratic(over, centre, scale) - observed * over[0]
        return np.asarray(2 * (excess - _quadratic(wet, centre, scale)) + observed)


def _quadratic(sums: Floats, centre: Floats, scale: Floats) -> Floats:
    return np.asarray(centre * (centre * sums[0] + 2 * scale * sums[1]) + scale**2 * sums[2])


squared_roots = lru_cache(256)(SquaredRoots)
