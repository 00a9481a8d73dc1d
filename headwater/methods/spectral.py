"""Methods that work on the principal components of the predictors: ridge, PCR and CCA."""

from abc import abstractmethod
from itertools import product
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from headwater.arrays import Floats
from headwater.methods.problem import Problem, Settings, Solution
from headwater.methods.regression import TunedRegression
from headwater.spec.base import OneOrMore
from headwater.validation.tuning import Rule, choose

Counts = Annotated[
    list[Annotated[int, Field(ge=1, le=100)]], OneOrMore, Field(min_length=1, max_length=20)
]
_VALUES_AT_ONCE = 2**21


class _Spectral(TunedRegression):
    @abstractmethod
    def candidates(self, problem: Problem) -> list[Settings]:
        """The simplest first, since a tie goes to the first."""

    @abstractmethod
    def responses(
        self, scores: Floats, variances: Floats, y: Floats, candidates: list[Settings]
    ) -> Floats:
        """The coefficients of the orthonormal ``scores``, for each of a stack of fits: fits x
        components x targets x candidates. A component that a fit lacks has scores of zero."""

    def solve(self, problem: Problem) -> Solution:
        candidates, y, weights = self.candidates(problem), problem.y, problem.weights
        narrow, predictions = _rotated(problem), []
        # Folds are solved together as far as memory allows, with no weight on their test rows.
        at_once = max(1, _VALUES_AT_ONCE // (narrow.x.shape[1] * y.shape[1] * len(candidates)))
        for first in range(0, len(problem.folds), at_once):
            folds = problem.folds[first : first + at_once]
            x = np.stack([narrow.x_as_fitted_on(train) for train, _ in folds])
            own = np.stack([weights * np.bincount(train, minlength=len(y)) for train, _ in folds])
            paths = zip(folds, x, *self._paths(x, y, own, candidates), strict=True)
            predictions += [
                (seen[test] @ coef.reshape(len(coef), -1)).reshape(-1, *level.shape) + level
                for (_, test), seen, coef, level in paths
            ]
        choice = choose(predictions, y, weights, problem.folds, self.rule, jointly=self.joint)
        (coef,), (intercept,) = self._paths(problem.x[None], y, weights[None], candidates)
        won = np.arange(y.shape[1]), choice.best
        grid = {name: np.array([each[name] for each in candidates]) for name in candidates[0]}
        return Solution(
            coef[:, *won].T,
            intercept[won],
            choice.held_out,
            [candidates[best] for best in choice.best],
            [grid | {"error": error} for error in choice.error],
        )

    def solve_with(self, problem: Problem, settings: Settings) -> tuple[Floats, Floats]:
        (coef,), (intercept,) = self._paths(
            problem.x[None], problem.y, problem.weights[None], [settings]
        )
        return coef[..., 0].T, intercept[..., 0]

    def _paths(
        self, x: Floats, y: Floats, weights: Floats, candidates: list[Settings]
    ) -> tuple[Floats, Floats]:
        """Coefficients (columns x targets x candidates) and intercepts, for each ``x`` and its
        ``weights``."""
        share = (weights / weights.sum(axis=1, keepdims=True))[:, None]
        x_mean, y_mean, root = share @ x, share @ y, np.sqrt(share).mT
        scores, sizes, patterns = np.linalg.svd(root * (x - x_mean), full_matrices=False)
        real = (sizes > 1e-8 * sizes[:, :1])[:, None]
        responses = self.responses(scores * real, sizes**2, root * (y - y_mean), candidates)
        directions = patterns.mT / np.where(real, sizes[:, None], np.inf)
        coef = directions @ responses.reshape(*sizes.shape, -1)
        shape = len(x), -1, *responses.shape[2:]
        return coef.reshape(shape), y_mean.mT - (x_mean @ coef).reshape(shape)[:, 0]


def _rotated(problem: Problem) -> Problem:
    """Rotating columns changes none of these methods, and leaves at most one a year. Those that
    are detrended are rotated apart from the rest, so that each fold can still detrend them."""
    if problem.x.shape[1] <= len(problem.x):
        return problem
    detrended, others = (
        np.asarray(np.linalg.qr(problem.x[:, which].T, mode="r")).T
        for which in (problem.detrended, ~problem.detrended)
    )
    x = np.hstack([detrended, others])
    return problem._replace(x=x, detrended=np.arange(x.shape[1]) < detrended.shape[1])


class Ridge(_Spectral):
    """Shrinks all coefficients, and most along the directions in which predictors vary least."""

    kind: Literal["ridge"] = "ridge"
    rule: Rule = "least_error"
    """`cautious` takes the steadiest candidate that is within a standard error of the best."""
    alphas: (
        Annotated[
            list[Annotated[float, Field(gt=0, le=1e12)]],
            OneOrMore,
            Field(min_length=1, max_length=100),
        ]
        | None
    ) = None
    """Penalties to try on the mean squared error. Left out, they are scaled to the data."""

    def candidates(self, problem: Problem) -> list[Settings]:
        alphas = self.alphas or (problem.x.shape[1] * np.logspace(1.5, -3, 19)).tolist()
        return [{"alpha": alpha} for alpha in sorted(alphas, reverse=True)]

    def responses(
        self, scores: Floats, variances: Floats, y: Floats, candidates: list[Settings]
    ) -> Floats:
        variances = variances[..., None, None]
        kept = variances / (variances + [each["alpha"] for each in candidates])
        return np.asarray((scores.mT @ y)[..., None] * kept)


class Pcr(_Spectral):
    """Least squares on the leading principal components of the standardised predictors."""

    kind: Literal["pcr"] = "pcr"
    components: Counts = [1, 2, 3, 4, 5, 6]
    """How many to keep, or the numbers to choose among."""

    def candidates(self, problem: Problem) -> list[Settings]:
        return [{"components": count} for count in _possible(self.components, min(problem.x.shape))]

    def responses(
        self, scores: Floats, variances: Floats, y: Floats, candidates: list[Settings]
    ) -> Floats:
        kept = np.arange(scores.shape[2])[:, None] < [each["components"] for each in candidates]
        return np.asarray((scores.mT @ y)[..., None] * kept[:, None])


class Cca(_Spectral):
    """Canonical correlation analysis of the leading components of predictors and targets.

    All targets share one choice of the three numbers. With a single target it is PCR.
    """

    joint: ClassVar[bool] = True

    kind: Literal["cca"] = "cca"
    components: Counts = [1, 2, 3, 4, 5, 6]
    target_components: Counts = [1, 2, 3, 4]
    modes: Counts = [1, 2, 3]
    """The number of canonical pairs, which cannot pass either number of components."""

    def candidates(self, problem: Problem) -> list[Settings]:
        sides = product(
            _possible(self.components, min(problem.x.shape)),
            _possible(self.target_components, min(problem.y.shape)),
        )
        return [
            {"components": left, "target_components": right, "modes": modes}
            for left, right in sides
            for modes in _possible(self.modes, min(left, right))
        ]

    def responses(
        self, scores: Floats, variances: Floats, y: Floats, candidates: list[Settings]
    ) -> Floats:
        target_scores, sizes, patterns = np.linalg.svd(y, full_matrices=False)
        real = sizes > 1e-6 * sizes[:, :1]  # a combined target adds nothing to its parts
        correlations = scores.mT @ target_scores * real[:, None]
        loadings = sizes[..., None] * patterns
        responses = np.zeros((*variances.shape, y.shape[2], len(candidates)))
        for number, each in enumerate(candidates):
            left, right, modes = each["components"], each["target_components"], each["modes"]
            u, canonical, v = np.linalg.svd(correlations[:, :left, :right], full_matrices=False)
            kept = (u * canonical[:, None])[..., :modes] @ v[:, :modes]
            responses[:, :left, :, number] = kept @ loadings[:, :right]
        return responses


def _possible(counts: list[int], most: int) -> list[int]:
    return sorted({min(count, most) for count in counts})
