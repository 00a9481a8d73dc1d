"""The land model against measurements: flow in 226 basins, and soil moisture at Walnut Gulch."""

import time

import numpy as np
import pandas as pd

import headwater
from benchmarks._common import DATA


def _basins() -> None:
    started = time.process_time()
    _, found = headwater.calibrate_land(
        {
            "forcing": {"dataset": "west", "precipitation": "precip", "temperature": "tmean"},
            "flow": {"dataset": "west", "variable": "flow"},
            "last_year": 1995,
            "flow_above_precipitation": "calibrate",
        },
        {"west": headwater.read(DATA / "camels-west/camels_west_1981_2014.nc")},
    )
    scores = pd.DataFrame(map(dict, found.basins))[["validation_kge", "validation_nse"]]
    print(f"{len(scores)} basins in {time.process_time() - started:.0f} s, scored from 1995-10")
    print(scores.astype(float).describe(percentiles=[0.1, 0.25, 0.5, 0.75, 0.9]).round(2))
    for level in (0.5, 1 - 2**0.5):  # the second is what the mean flow would score
        print(f"KGE above {level:.2f}: {(scores['validation_kge'] > level).sum()}")
    print(*found.notes[-2:], sep="\n")


def _walnut_gulch() -> None:
    """The site has no gauge, so the parameters are the defaults."""
    path = DATA / "soil-moisture/walnut_gulch_kendall_daily.csv"
    forcing = {"dataset": "site", "precipitation": "precip_mm", "temperature": "tmean_c"}
    land = headwater.simulate_land(
        {"forcing": forcing | {"latitude": 31.74, "fill_gaps_days": 5}},
        {"site": headwater.read(path)},
    )
    probes = pd.read_csv(path, index_col=0, parse_dates=True)
    for output in ("top_soil_moisture", "soil_moisture"):
        ours = pd.Series(land.variables[output].read(slice(None))[:, 0], land.periods.start)
        for probe in ("sm_5cm", "sm_15cm"):
            both = pd.concat([ours, probes[probe]], axis=1, join="inner").dropna()
            month = pd.DatetimeIndex(both.index).month
            anomalies = both - both.groupby(month).transform("mean")
            print(
                f"Walnut Gulch, {output} with {probe}: r {np.corrcoef(both.T)[0, 1]:.2f}, "
                f"of anomalies {np.corrcoef(anomalies.T)[0, 1]:.2f}, on {len(both):,} days"
            )


def main() -> None:
    _walnut_gulch()
    _basins()
