"""A new process's first job, on the clock: once after installing, when numba must compile the
kernels, and again with them compiled."""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks._common import seconds
from headwater.simulation import simulate_climate

STUDY = """
datasets = { sst = { file = "sst.nc" }, rain = { file = "rain.nc" } }

[models.winter]
timing = { kind = "season", months = "Nov-Mar", issue = "11-15" }
target = { dataset = "rain", combine = "area_mean" }
predictors = [{ kind = "field", dataset = "sst", months = "Jul-Oct" }]
"""
SCRIPT = f"""
import tomllib, headwater
datasets = {{name: headwater.read(name + ".nc") for name in ("sst", "rain")}}
headwater.train(tomllib.loads({STUDY!r})["models"]["winter"], datasets).forecast()
"""
COMMANDS = {
    "headwater --help": ["-m", "app.cli", "--help"],
    "a script that reads, trains auto and forecasts": ["-c", SCRIPT],
    "headwater run, of the same": ["-m", "app.cli", "run", "study.toml"],
    "headwater demo": ["-m", "app.cli", "demo", "--no-stay"],
}


def main() -> None:
    with TemporaryDirectory() as scratch:
        Path(scratch, "study.toml").write_text(STUDY)
        for name, dataset in vars(simulate_climate()).items():
            dataset.to_netcdf(Path(scratch, f"{name}.nc"))
        for number, (label, arguments) in enumerate(COMMANDS.items()):
            run = partial(
                subprocess.run,
                [sys.executable, *arguments],
                cwd=scratch,
                env=os.environ | {"NUMBA_CACHE_DIR": f"{scratch}/kernels-{number}"},
                capture_output=True,
                check=True,
            )
            print(f"{label}: {seconds(run):.2f} s at first, then {seconds(run, 3):.2f} s")
