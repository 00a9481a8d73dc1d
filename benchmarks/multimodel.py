"""Quantile mapping beside xsdba's, and a whole outlook on a large grid. All data is simulated."""

import resource
import warnings
from functools import partial

import numpy as np
import pandas as pd
import xarray as xr

import headwater
from benchmarks._common import cpu_seconds, megabytes
from headwater.arrays import Floats
from headwater.ensembles.correction import fit_correction
from headwater.ensembles.simulation import simulate_ensembles

_YEARS = 28


def _ours(forecasts: Floats, observed: Floats) -> Floats:
    correction = fit_correction("quantile_map", list(forecasts[:-1]), observed, True)
    return correction.apply(forecasts[-1])


def _xsdba(forecasts: Floats, observed: Floats) -> Floats:
    from xsdba import EmpiricalQuantileMapping, Grouper

    def labelled(values: Floats, *axes: str) -> xr.DataArray:
        years = pd.date_range("1990", periods=len(values), freq="YS")
        return xr.DataArray(values, {"time": years}, ("time", *axes), attrs={"units": "mm"})

    mapping = EmpiricalQuantileMapping.train(
        labelled(observed, "cell"),
        labelled(forecasts[:-1], "member", "cell"),
        nquantiles=_YEARS,
        group=Grouper("time", add_dims=["member"]),
    )
    # It adjusts one series a cell, so the members are given as that series, which is its fastest.
    mapped = mapping.adjust(labelled(forecasts[-1][:, None], "member", "cell"), interp="linear")
    return np.maximum(mapped.isel(member=0).transpose("time", "cell").to_numpy(), 0)


def _outlook(side: int) -> None:
    spec = {
        "timing": {"months": "Jun-Aug", "issue": "05-09"},
        "target": {"dataset": "rain"},
        "predictors": [{"kind": "ensemble", "dataset": "runs", "variables": ["precip_*"]}],
        "method": {"kind": "multimodel", "event": {"below": -0.8}},
    }
    data = simulate_ensembles(cells=side)._asdict()
    took = cpu_seconds(partial(headwater.train, spec, data), 2 if side < 100 else 1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"multimodel on {side**2:,} cells: {took:.1f} s; peak so far {peak:.2f} GB")


def main() -> None:
    for side in (1, 45, 141):
        _outlook(side)
    warnings.simplefilter("ignore")
    rng = np.random.default_rng(0)
    for members, cells in ((25, 1), (12, 1200), (20, 20_000)):
        forecasts = rng.gamma(3, 20, (_YEARS + 1, members, cells)).astype(np.float32)
        observed = rng.gamma(2, 50, (_YEARS, cells)).astype(np.float32)
        gap = np.median(np.abs(_ours(forecasts, observed) - _xsdba(forecasts, observed)))
        ours, theirs = (cpu_seconds(partial(f, forecasts, observed), 3) for f in (_ours, _xsdba))
        print(
            f"quantile mapping, {members} members x {cells:,} cells: {ours * 1000:.2f} ms; xsdba "
            f"{theirs * 1000:.0f} ms; {theirs / ours:.0f}x; median difference {gap:.1g} mm; "
            + megabytes(partial(_ours, forecasts, observed))
        )
