"""The two ways of drawing the curve."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from headwater.arrays import Floats
from headwater.enso.fields import scores_of
from headwater.methods.enso.base import EnsoCurve, Smoother, shares_of
from headwater.solvers.tanh_networks import RESTRAINTS, fit_networks
from headwater.spec.base import OneOrMore

_RESTRAINT = RESTRAINTS["smooth"]
_COMPONENTS = 12


class EnsoNeural(EnsoCurve):
    """The mean of small networks, each fitted to a bootstrap sample of the years."""

    kind: Literal["enso_neural"] = "enso_neural"
    hidden_units: int = Field(3, ge=2, le=6)
    starts: int = Field(5, ge=1, le=30)
    """Each sample keeps the best of this many networks."""
    replicates: int = Field(200, ge=50, le=1000)
    seed: int = Field(0, ge=0, lt=2**32)

    def smoother(self, x: Floats, y: Floats, knots: Floats) -> Smoother:
        """The targets' leading components shape the units. Each target then has its own weights."""
        rng, years, units = np.random.default_rng(self.seed), len(x), self.hidden_units
        counts = rng.multinomial(years, np.full(years, 1 / years), self.replicates).astype(float)
        starts = rng.random((self.replicates, self.starts, 2, units))
        outputs = scores_of(y)[:, :_COMPONENTS] if y.any() else y[:, :1]
        networks = fit_networks(x, outputs, counts, starts, _RESTRAINT)
        each = networks.hidden(knots) @ networks.output_solver(x, counts, _RESTRAINT.ridge)
        unseen = (counts == 0).T
        without = np.tensordot(unseen / np.maximum(unseen.sum(axis=1, keepdims=True), 1), each, 1)
        return Smoother(each.mean(axis=0), without, {})


class EnsoPolynomial(EnsoCurve):
    """Least squares on powers of the index, of one order for all targets."""

    kind: Literal["enso_polynomial"] = "enso_polynomial"
    orders: Annotated[
        list[Annotated[int, Field(ge=1, le=5)]], OneOrMore, Field(min_length=1, max_length=5)
    ] = [1, 2]
    """It takes the one with the least error on years left out."""

    def smoother(self, x: Floats, y: Floats, knots: Floats) -> Smoother:
        years, shares = len(x), shares_of(x, knots)
        weights = np.r_[1 - np.eye(years), np.ones((1, years))]  # without each year, then with all
        candidates, errors = [], []
        for order in (orders := sorted(set(self.orders))):
            terms = np.vander(x, order + 1)
            weighted = terms.T * weights[:, None]
            each = np.vander(knots, order + 1) @ np.linalg.pinv(weighted @ terms) @ weighted
            candidates.append(each)
            errors.append(((np.einsum("ik,ikj->ij", shares, each[:-1]) @ y - y) ** 2).sum(axis=1))
        # A year that is left out has no say in the order either.
        best = (weights @ np.transpose(errors)).argmin(axis=1)
        chosen = np.array(candidates)[best, np.arange(years + 1)]
        return Smoother(chosen[-1], chosen[:-1], {"order": orders[best[-1]]})


EnsoMethods = EnsoNeural | EnsoPolynomial
