"""What all solvers of a sparsity penalty plus a structure penalty share."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from headwater.arrays import Floats
from headwater.errors import InputError


class Path(NamedTuple):
    """Solutions indexed by target, then by penalty pair."""

    coef: Floats
    intercept: Floats
    objective: Floats
    gap: Floats  # the optimum is at most this far below the objective; NaN without a certificate


class PathSolver(ABC):
    """Solves any number of problems that have the same structure.

    ``pull`` is what the structure penalty, at strength 1, charges for moving a typical coefficient
    by 1. It sets the scale of that penalty, and is 0 where there is no structure.
    """

    def __init__(self, l1_weights: Floats, pull: float) -> None:
        self.l1_weights, self.pull = l1_weights.astype(float), pull

    def solve(
        self,
        x: Floats,
        y: Floats,
        penalties: Floats,
        *,
        weights: Floats | None = None,
        fit_intercept: bool = True,
    ) -> Path:
        """Fit ``y`` (rows x targets) at each pair of ``penalties`` (targets x pairs x 2).

        Each fit starts from the one before, so neighbouring pairs should be alike.
        """
        weights = np.ones(len(x)) if weights is None else weights
        for name, values in {"X": x, "y": y, "penalties": penalties, "weights": weights}.items():
            if not np.isfinite(values).all():
                raise InputError(f"{name} must be finite, but holds NaN or infinity.")
        if (penalties < 0).any() or (weights < 0).any() or not weights.any():
            raise InputError("Penalties and weights must not be negative, nor all weights zero.")

        share = weights / weights.sum() * fit_intercept
        x_mean, y_mean = share @ x, share @ y
        scale = np.sqrt(2 * weights / len(x))[:, None]
        x, y = scale * (x - x_mean), scale * (y - y_mean)
        unexplained = np.zeros(y.shape[1])
        if len(x) > x.shape[1]:  # p rotated rows hold all that the fit can use
            basis, x = np.linalg.qr(x)
            unexplained = ((y - basis @ (basis.T @ y)) ** 2).sum(axis=0) / 2
            y = basis.T @ y
        coef, objective, gap = self._solve_plain(x, y, penalties.astype(float))
        return Path(coef, y_mean[:, None] - coef @ x_mean, objective + unexplained[:, None], gap)

    @abstractmethod
    def _solve_plain(
        self, x: Floats, y: Floats, penalties: Floats
    ) -> tuple[Floats, Floats, Floats]:
        """Coefficients, objectives and gaps for the loss ``|y - Xb|² / 2``."""


def snake(l1s: Floats, tvs: Floats) -> Floats:
    """Every (l1, tv) pair, from strong to weak, each next to the one before."""
    l1s, tvs = np.sort(l1s)[::-1], np.sort(tvs)[::-1]
    return np.array(
        [(l1, tv) for turn, tv in enumerate(tvs) for l1 in (l1s[::-1] if turn % 2 else l1s)]
    )
