"""Weights for a blend of forecasts, which only strong evidence moves far from the plain mean."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from headwater.arrays import Floats
from headwater.validation.tuning import blocks

_TRUST_PRIOR_SD = 0.5
_FOLDS = 5


class Weights(NamedTuple):
    members: Floats  # non-negative, and adding up to 1
    trust: float  # the share of the blend's departure from climatology that is kept

    def apply(self, departures: Floats) -> Floats:
        return self.trust * (departures @ self.members)


def fit_weights(departures: Floats, observed: Floats) -> Weights:
    """``departures`` (years x members) are out-of-sample forecasts less climatology's, and
    ``observed`` is the target less the same.

    Both steps are a regression with a normal prior. Each of k weights has mean and standard
    deviation 1/k. The trust has mean 1, because members are already shrunk by their own tuning.
    """
    members = departures.shape[1]
    equal = np.full(members, 1 / members)
    firmness = members * _rms(observed - departures @ equal)
    weights = nnls(
        np.r_[departures, firmness * np.eye(members)], np.r_[observed, firmness * equal]
    )[0]
    weights = weights / weights.sum() if weights.any() else equal

    blend = departures @ weights
    prior = (_rms(observed - blend) / _TRUST_PRIOR_SD) ** 2
    trust = (blend @ observed + prior) / max(blend @ blend + prior, np.finfo(float).tiny)
    return Weights(weights, float(np.clip(trust, 0, 1)))


def held_out_blend(departures: Floats, observed: Floats) -> Floats:
    """Each year's blend, under weights that were fitted without it."""
    blend = np.empty(len(observed))
    for train, test in blocks(len(observed), _FOLDS):
        blend[test] = fit_weights(departures[train], observed[train]).apply(departures[test])
    return blend


def _rms(values: Floats) -> float:
    return float(np.sqrt(np.mean(values**2)))
