"""Perfect prognosis by lead: real Iberian gauges and reanalysis, with SIMULATED ensemble members.

The members are the reanalysis itself, biased and perturbed, so this shows that the chain works and
says nothing of any real forecast model.
"""

import time

import xarray as xr

import headwater
from benchmarks._common import DATA
from headwater.daily.simulation import simulate_members

_SHOWN = ("crpss", "cqvss95", "passed95", "coverage80", "bss", "pod", "far", "hss")


def main() -> None:
    fields = xr.load_dataset(DATA / "iberia/ncep_predictors_djf.nc")
    data = {
        "ncep": fields,
        "gauges": xr.load_dataset(DATA / "iberia/value_stations_djf.nc"),
        "members": simulate_members(fields),
    }
    for lead in (1, 2, 3):
        started = time.process_time()
        spec = {
            "timing": {"kind": "window", "lead_days": lead, "length_days": 1, "months": "Dec-Feb"},
            "target": {"dataset": "gauges", "variable": "precip"},
            "predictors": [{"kind": "field", "dataset": "ncep", "forecast_from": "members"}],
            "validation": {"kind": "holdout", "first_year": 1992},
        }
        scores = headwater.train(spec, data).skill.overall
        shown = ", ".join(f"{name} {scores[name].value:.3f}" for name in _SHOWN)
        print(f"day {lead} (simulated members): {shown}; {time.process_time() - started:.0f} s")
