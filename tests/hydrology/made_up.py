"""Simulated basins, and specs for them."""

from functools import cache

import headwater
from headwater.hydrology.samples import simulate_basins
from headwater.readers.objects import as_dataset

OBSERVED, RUNS = simulate_basins(years=22, basins=2)
FORCING = {"dataset": "basins", "precipitation": "precip", "temperature": "tmean"}
MODELS = [
    {
        "name": name,
        "dataset": "runs",
        "precipitation": f"precip_{name}",
        "temperature": f"tmean_{name}",
    }
    for name in "ab"
]
QUICK = {"generations": 5}
CALIBRATION = {
    "forcing": FORCING,
    "flow": {"dataset": "basins", "variable": "flow"},
    "last_year": 2000,
    **QUICK,
}
PARAMETERS = {"dataset": "parameters"}


def with_land(observed=OBSERVED, runs=RUNS):
    data = {"basins": as_dataset(observed), "runs": as_dataset(runs)}
    data["parameters"] = headwater.calibrate_land(CALIBRATION, data)[0]
    data["land"] = headwater.simulate_land({"forcing": FORCING, "parameters": PARAMETERS}, data)
    return data


datasets = cache(with_land)


def summer(kind="esp", issue="06-01", *, method=None, **changes):
    """Soil moisture in June to August."""
    models = {"models": MODELS} if kind == "land_ensemble" else {}
    own = {"kind": kind, "forcing": FORCING, "parameters": PARAMETERS, **models, **(method or {})}
    return {
        "timing": {"months": "Jun-Aug", "issue": issue},
        "target": {"dataset": "land", "variable": "soil_moisture", "reduce": "mean"},
        "method": own,
        "validation": {"kind": "expanding", "first_year": 2005},
        **changes,
    }


def summer_flow(**target):
    """Measured flow, to which each fit calibrates the land model."""
    return summer(
        method={"parameters": None, "calibration": QUICK},
        target={"dataset": "basins", "variable": "flow", **target},
        validation={"kind": "holdout", "first_year": 2005},
    )


def daily_flow(**method):
    return {
        "timing": {"kind": "concurrent", "months": "Apr-May"},
        "target": {"dataset": "basins", "variable": "flow"},
        "method": {"kind": "land_model", "forcing": FORCING, "calibration": QUICK, **method},
        "validation": {"kind": "holdout", "first_year": 2009},
    }
