"""Quantile regression, solved exactly, and its three-step form for a target censored at zero."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg
from scipy.special import expit

from headwater.arrays import Bools, Floats
from headwater.errors import SolverError
from headwater.packing import stored
from headwater.solvers.simplex import solve

# Dry days tie, and ties stall a simplex method. The basis is found for a target that is shaken by
# this share of its spread. The coefficients then come from the target itself.
_SHAKE = 1e-10
_COLLINEAR = 1e-7  # a direction with less than this share of a column's spread is dropped
_ROWS_A_COEFFICIENT = 3


def pinball(observed: Floats, quantiles: Floats, levels: Floats) -> Floats:
    """The loss of each row at each level."""
    miss = observed[:, None] - quantiles
    return np.asarray(miss * (levels - (miss < 0)))


class QuantileSolver:
    """Regressions of ``y`` on a constant and ``x``. Each starts from the solution before it.

    Coefficients come with the intercept first. Of collinear columns, the surplus ones get zero.
    """

    def __init__(self, x: Floats, y: Floats) -> None:
        self.design, self._to_columns = _whiten(x)
        self._y = y
        shake = np.random.default_rng(0).uniform(-_SHAKE, _SHAKE, len(y))
        centred = y - np.median(y)
        self.size = _usual_size(centred)
        self._shaken = centred / self.size + shake
        # Partial pivoting picks rows that are far from dependent.
        places = linalg.lu(self.design, p_indices=True, check_finite=False)[0]
        self._basis = np.argsort(places)[: self.design.shape[1]].astype(np.int64)

    def fit(self, level: float, rows: Bools | None = None) -> Floats:
        """The coefficients of least pinball loss over ``rows``."""
        rows = np.ones(len(self._y), bool) if rows is None else rows
        if not solve(self.design, self._shaken, rows, float(level), self._basis):
            raise SolverError(f"The regression for the {level:g} quantile did not converge.")
        return self.on_columns(np.linalg.solve(self.design[self._basis], self._y[self._basis]))

    def on_columns(self, coefficients: Floats) -> Floats:
        """Coefficients of ``design`` as those of the constant and ``x``."""
        return self._to_columns @ coefficients


def _usual_size(values: Floats) -> float:
    """The mean size, but for a few wild values, which would otherwise set every tolerance."""
    sizes = np.abs(values)
    tamed = np.minimum(sizes, np.quantile(sizes, 0.98, method="lower"))
    return float(tamed.mean() or sizes.mean() or 1)


def _whiten(x: Floats) -> tuple[Floats, Floats]:
    """A constant and uncorrelated columns of unit variance that span ``x``, and the matrix that
    takes their coefficients to those of a constant and ``x``."""
    mean, spread = x.mean(axis=0), x.std(axis=0)
    varying = np.flatnonzero(spread > 1e-12 * np.abs(mean))
    if not len(varying):
        return np.ones((len(x), 1)), np.eye(x.shape[1] + 1, 1)
    scaled = (x[:, varying] - mean[varying]) / spread[varying]
    triangle, order = linalg.qr(scaled / np.sqrt(len(x)), mode="r", pivoting=True)
    rank = min(int((np.abs(triangle.diagonal()) > _COLLINEAR).sum()), len(x) - 1)
    inverse, kept = np.linalg.inv(triangle[:rank, :rank]), varying[order[:rank]]
    back = np.eye(x.shape[1] + 1, rank + 1) * (np.arange(rank + 1) == 0)
    back[kept + 1, 1:] = inverse / spread[kept, None]
    back[0, 1:] = -mean @ back[1:, 1:]
    return np.c_[np.ones(len(x)), scaled[:, order[:rank]] @ inverse], back


def logistic(design: Floats, happened: Floats, prior: Floats, firmness: Floats) -> Floats:
    """Logistic regression, drawn toward ``prior`` with the precisions ``firmness``. The prior keeps
    it finite where the predictors separate the outcomes."""

    def loss(coefficients: Floats) -> float:
        odds = design @ coefficients
        penalty = firmness @ (coefficients - prior) ** 2 / 2
        return float(np.logaddexp(0, odds).sum() - happened @ odds + penalty)

    coefficients, least = prior, loss(prior)
    for _ in range(100):
        chance = expit(design @ coefficients)
        slope = (happened - chance) @ design - firmness * (coefficients - prior)
        curvature = (design.T * (chance * (1 - chance))) @ design + np.diag(firmness)
        step = np.linalg.solve(curvature, slope)
        if step @ slope < 1e-8:
            return np.asarray(coefficients + step)
        while (trial := loss(coefficients + step)) > least:
            step /= 2
        coefficients, least = coefficients + step, trial
    raise SolverError("The logistic regression did not converge.")


@stored("censored_quantiles")
@dataclass(frozen=True)
class CensoredFit:
    levels: Floats  # ascending
    coefficients: Floats  # levels x (1 + columns)
    wet: Floats  # of the log odds of a value above zero
    regressed: Bools  # False for a level with too few wet rows, which is a constant

    def quantiles(self, x: Floats) -> Floats:
        """Rows x levels. Sorting uncrosses them, and never moves them further from the truth
        (Chernozhukov, Fernández-Val and Galichon, 2010)."""
        lines = self.coefficients[:, 0] + x @ self.coefficients[:, 1:].T
        return np.sort(np.maximum(lines, 0), axis=-1)

    def dry_chance(self, x: Floats) -> Floats:
        return np.asarray(expit(-self.wet[0] - x @ self.wet[1:]))


def fit_censored(x: Floats, y: Floats, levels: Floats) -> CensoredFit:
    """The three steps of Chernozhukov and Hong (2002), at ascending ``levels``.

    1. A logistic regression gives each row's chance of being above zero.
    2. A level is fitted on the rows where that chance puts its quantile above zero.
    3. It is fitted again on the rows where that first line is above zero.
    """
    solver, is_wet = QuantileSolver(x, y), y > 0
    design = solver.design
    width = design.shape[1]
    if is_wet.all() or not is_wet.any():
        wet = np.eye(width)[0] * (40.0 if is_wet.any() else -40.0)  # certain, to double precision
    else:
        wet = logistic(design, is_wet * 1.0, np.zeros(width), np.r_[1e-6, np.ones(width - 1)])
    chance = expit(design @ wet)

    def enough(rows: Bools) -> bool:
        return bool(
            rows.sum() >= min(_ROWS_A_COEFFICIENT * width, len(y))
            and (rows & is_wet).sum() >= min(width + 1, len(y))
        )

    coefficients, regressed = np.zeros((len(levels), x.shape[1] + 1)), np.zeros(len(levels), bool)
    for number, level in reversed(list(enumerate(levels))):
        if not enough(likely := chance > 1 - level):
            coefficients[number, 0] = np.quantile(y, level, method="inverted_cdf")
            continue
        line = solver.fit(level, likely)
        # The line passes through some dry rows, and rounding must not choose among them.
        above = line[0] + x @ line[1:] > 1e-6 * solver.size
        again = enough(above) and not is_wet.all()  # with no zeros, nothing is censored
        coefficients[number] = solver.fit(level, above) if again else line
        regressed[number] = True
    return CensoredFit(levels, coefficients, solver.on_columns(wet), regressed)
