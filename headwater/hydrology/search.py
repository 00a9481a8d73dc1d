"""Find the parameters that best reproduce a gauge's flow."""

from collections.abc import Mapping
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from headwater.arrays import Floats
from headwater.errors import some
from headwater.hydrology.kernel import LANES
from headwater.hydrology.model import simulate
from headwater.hydrology.parameters import PARAMETERS, out_of_range, within_ranges
from headwater.hydrology.weather import SPIN_UP_DAYS
from headwater.spec.base import Spec


class Search(Spec):
    seed: int = Field(0, ge=0, lt=2**32)
    objective: Literal["both", "nse", "kge"] = "both"
    """What is maximised. `both` is the mean of the two."""
    generations: int = Field(200, ge=1, le=2000)
    """Of differential evolution, each of 64 sets of parameters."""
    fixed: Annotated[dict[str, float], Field(max_length=len(PARAMETERS))] = {}
    """Parameters that are known, such as `relief`, and so are not searched."""
    flow_above_precipitation: Literal["leave_out", "calibrate"] = "leave_out"
    """What to do with a basin that yields more water than falls on it."""

    @model_validator(mode="after")
    def _fixes_real_parameters(self) -> Self:
        for name, value in self.fixed.items():
            if name not in PARAMETERS:
                raise ValueError(f"there is no parameter {name!r}; see {some(PARAMETERS, 99)}")
            if fault := out_of_range(name, np.array([value])):
                raise ValueError(fault)
        return self

    def best(self, weather: Floats, flow: Floats) -> Floats:
        """For one basin. ``flow`` is in mm on the weather's days, and NaN where unused."""
        from scipy.optimize import differential_evolution  # slow to import

        stop = np.flatnonzero(np.isfinite(flow))[-1] + 1
        observed, basin = flow[SPIN_UP_DAYS:stop], weather[None]

        def values(shares: Floats) -> Floats:
            sets = within_ranges(shares)
            for name, value in self.fixed.items():
                sets[list(PARAMETERS).index(name)] = value
            return sets

        def loss(shares: Floats) -> Floats:
            cell = np.zeros(shares.shape[1], int)
            scores = efficiencies(
                simulate(values(shares), basin, cell, ("runoff",), stop)[0], observed
            )
            return -scores.get(self.objective, (scores["nse"] + scores["kge"]) / 2)

        rng = np.random.default_rng(self.seed)
        found = differential_evolution(
            loss,
            [(0, 1)] * len(PARAMETERS),
            strategy="randtobest1bin",
            init=rng.random((LANES, len(PARAMETERS))),
            maxiter=self.generations,
            mutation=(0.4, 0.9),
            recombination=0.9,
            tol=0,
            seed=rng,
            polish=False,
            vectorized=True,
            updating="deferred",
        )
        # Single precision, so that a set read back from a file gives the same simulation.
        return values(found.x[:, None])[:, 0].astype(np.float32).astype(float)


def efficiencies(simulated: Floats, observed: Floats) -> Mapping[str, Floats]:
    """NSE and KGE of each column of ``simulated``, over the days that were observed.

    They come from sums, with no array of errors, since a search takes them thousands of times.
    """
    if not (known := np.isfinite(observed)).all():
        simulated, observed = simulated[known], observed[known]
    level, spread = observed.mean(dtype=float), observed.std(dtype=float)
    mean, covariance = (
        np.array([np.ones(len(observed)), observed - level]) @ simulated / len(observed)
    )
    variance = np.einsum("ij,ij->j", simulated, simulated) / len(observed) - mean**2
    deviation = np.sqrt(np.maximum(variance, 1e-30))
    parts = np.array([covariance / (deviation * spread), deviation / spread, mean / level])
    return {
        "nse": (2 * covariance - variance - (mean - level) ** 2) / spread**2,
        "kge": 1 - np.linalg.norm(parts - 1, axis=0),
    }
