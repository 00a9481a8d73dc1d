"""Specs for the simulated climate."""

from headwater.methods.base import SeasonMethod
from headwater.methods.ensembles.base import EnsembleMethod
from headwater.methods.registry import METHODS

# Without those that need dynamical forecasts.
SEASON_KINDS = [
    kind
    for kind, method in METHODS.items()
    if issubclass(method, SeasonMethod) and not issubclass(method, EnsembleMethod)
]
FIELD = {"kind": "field", "dataset": "sst", "months": "Jul-Oct", "box_degrees": 20}
NINO34 = {"kind": "index", "index": "nino34", "dataset": "sst", "months": "Jul-Oct"}


def winter(method="linear", *, target=None, **changes):
    """November-March rain: from Nino 3.4 for `linear`, and otherwise from the whole field."""
    method = {"kind": method} if isinstance(method, str) else method
    return {
        "timing": {"kind": "season", "months": "Nov-Mar", "issue": "11-15"},
        "target": {"dataset": "rain", "combine": "area_mean", **(target or {})},
        "predictors": [NINO34 if method["kind"] == "linear" else FIELD],
        "method": method,
        **changes,
    }


def datasets(climate):
    return {"sst": climate.sst, "rain": climate.rain}


def quick(kind):
    """A method with a small tuning grid, for tests that run every one."""
    small = kind in ("gtv", "fused_lasso", "sparse_group_lasso", "lasso", "weighted_lasso")
    return {"kind": kind, "steps": 4} if small else {"kind": kind}
