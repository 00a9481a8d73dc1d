"""A first look at the service: one forecast of each family, on simulated data."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from app.cli.client import Client
from app.cli.hosting import private_service, stop_signal, wait_for
from app.cli.run import run_study
from app.cli.study import Study
from headwater.daily.simulation import write_storm_files
from headwater.ensembles.simulation import simulate_ensembles
from headwater.enso.simulation import write_enso_files
from headwater.hydrology.samples import write_demo_files
from headwater.simulation import simulate_climate, simulate_stations

STUDY = Path(__file__).with_name("demo.toml")


def run_demo(port: int, *, stay: bool) -> None:
    print("This demo forecasts a SIMULATED climate. None of its numbers is an observation.")
    print("The first run also compiles the solvers, which takes a minute or two.", flush=True)
    with private_service(None, None, port) as (url, key):
        client = Client(url, key, use_proxy=False)
        with TemporaryDirectory(prefix="headwater-") as scratch:
            _write_files(folder := Path(scratch))
            results = run_study(client, Study.read(STUDY), STUDY, folder)
        for (section, name), result in results.items():
            if section == "models":
                made = result["forecast"]
                client.call("POST", f"/v1/forecasts/{made['id']}/publish", json={})
                print(
                    f"Published {name} (SIMULATED): {made['variable']}, {made['target_start']} to "
                    f"{made['target_end']}, {made['skill']['verdict'].replace('_', ' ')}"
                )
        if stay:
            _show_the_way(url, key)
            wait_for(stop_signal())


def _write_files(folder: Path) -> None:
    climate, (summer_rain, models) = simulate_climate(), simulate_ensembles(cells=6)
    files = {
        "sst.nc": climate.sst,
        "rain.nc": climate.rain,
        "stations.nc": simulate_stations(stations=12)[0],
        "summer-rain.nc": summer_rain,
        "seasonal-models.nc": models,
    }
    for name, dataset in files.items():
        dataset.to_netcdf(folder / name)
    for write in (write_storm_files, write_demo_files, write_enso_files):
        write(folder)


def _show_the_way(url: str, key: str) -> None:
    dashboard = f"{url}/ui/sign-in#key={key}"
    print(
        f"\nOpen the dashboard:\n\n  {dashboard}\n\n"
        f"Or call the API, which {url}/docs describes:\n\n"
        f"  curl -H 'Authorization: Bearer {key}' '{url}/v1/forecasts/latest?model=winter-rain'\n\n"
        "Press Ctrl-C to stop it. Nothing is kept.",
        flush=True,
    )
    if sys.stdout.isatty():
        typer.launch(dashboard)
