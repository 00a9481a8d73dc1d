"""A calibration's and a simulation's results, for the terminal."""

from app.cli.client import Json

CALIBRATION_HEADINGS = ("basin", "NSE fitted", "KGE fitted", "NSE later", "KGE later")
_SCORES = ("calibration_nse", "calibration_kge", "validation_nse", "validation_kge")


def calibration_rows(body: Json) -> list[list[str]]:
    return [
        [basin["location"], *("" if basin[key] is None else f"{basin[key]:.2f}" for key in _SCORES)]
        for basin in body["basins"]
    ]
