"""A drought hindcast of the paper's size, on simulated data, as two workers would share it.

1,200 cells, 8 models with 99 members, 29 scored years and six months ahead.
"""

import resource
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache
from multiprocessing import get_context

import numpy as np

import headwater
from headwater.data.dataset import Dataset, Variable
from headwater.data.locations import Grid
from headwater.hydrology.samples import simulate_basins
from headwater.pipeline import Fit, Pipeline
from headwater.readers.objects import as_dataset
from headwater.spec.model import ModelSpec
from headwater.validation.hindcast import Replay, report, run_split

_MEMBERS = (10, 10, 10, 24, 10, 12, 12, 11)
_FINE = Grid(32 + np.arange(30) / 4, 100 + np.arange(40) / 4)
_COARSE = Grid(31.0 + np.arange(10), 99.0 + np.arange(13))
_FORCING = {"dataset": "weather", "precipitation": "precip", "temperature": "tmean"}


def _on_grid(source: Dataset, grid: Grid, names: list[str]) -> Dataset:
    """Each cell takes one of the simulated basins in turn."""
    columns = np.arange(len(grid)) % len(source.locations)

    def spread(each: Variable) -> Variable:
        return replace(each, read=lambda rows: each.read(rows)[..., columns])

    variables = {name: spread(source.variables[name]) for name in names}
    return replace(source, locations=grid, variables=variables)


@cache
def _pipeline() -> Pipeline:
    observed, runs = simulate_basins(
        years=30, basins=13, skill=[0.6, 0.3] * 4, members=_MEMBERS, start_months=[3]
    )
    data = {
        "weather": _on_grid(as_dataset(observed), _FINE, ["precip", "tmean"]),
        "runs": _on_grid(as_dataset(runs), _COARSE, list(map(str, runs.data_vars))),
    }
    data["land"] = headwater.simulate_land({"forcing": _FORCING}, data)
    models = [
        {"dataset": "runs", "precipitation": f"precip_{m}", "temperature": f"tmean_{m}"}
        for m in "abcdefgh"
    ]
    spec = {
        "timing": {"months": "Jun-Aug", "issue": "03-01"},
        "target": {"dataset": "land", "variable": "soil_moisture", "reduce": "mean"},
        "method": {"kind": "land_ensemble", "forcing": _FORCING, "models": models},
        "validation": {"kind": "leave_year_out", "gap_years": 0},
    }
    return Pipeline.of(ModelSpec.model_validate(spec), data)


def _usage() -> tuple[float, float]:
    """This process's processor seconds, and the most gigabytes that it has held."""
    return time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def _work(worker: int) -> tuple[list[Replay], dict[str, Fit], tuple[float, float]]:
    pipeline, replays, fits = _pipeline(), [], {}
    for split in list(pipeline.splits.values())[worker::2]:
        fit, replay = run_split(pipeline, split)
        replays.append(replay)
        if fit and not split.test:
            fits[split.key] = fit
    return replays, fits, _usage()


def main() -> None:
    started = time.perf_counter()
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        replays, fits, usage = zip(*pool.map(_work, range(2)), strict=True)
    pipeline, scoring = _pipeline(), time.process_time()
    found = report(pipeline, [*replays[0], *replays[1]], fits[0] | fits[1])
    seconds, gigabytes = zip(*usage, strict=True)
    print(
        f"{len(found.hindcast):,} cell-years of simulated data: "
        f"{time.perf_counter() - started:.0f} s on the clock; workers used "
        f"{seconds[0]:.0f} and {seconds[1]:.0f} s of processor time and {sum(gigabytes):.2f} GB "
        f"together; scoring took {time.process_time() - scoring:.0f} s and {_usage()[1]:.2f} GB"
    )
