"""Forecasts and leaderboards as the flat tables that figures draw."""

import pandas as pd

from headwater.errors import unknown
from headwater.products.outlook import Outlook
from headwater.studies.leaderboard import Leaderboard

_LABELS = ("location", "name", "verdict")
_BEST_TO_WORST = ("skilful", "unproven", "worse_than_climatology")


def worse_verdict(of_model: str, of_location: str) -> str:
    """The one to show at a location, since among many some pass by luck."""
    return max(of_model, of_location, key=_BEST_TO_WORST.index)


def of_outlook(outlook: Outlook, location: str | None = None) -> pd.DataFrame:
    places = [each for each in outlook.locations if location in (None, each.location)]
    if not places:
        ids = (each.location for each in outlook.locations)
        raise unknown("location", str(location), ids, "location")
    table = pd.DataFrame(
        place.model_dump(include={*_LABELS, "latitude", "longitude", "mean", "anomaly"})
        | {f"exceedance_{percent}": amount for percent, amount in place.exceedance.items()}
        | dict(place.terciles)
        | {"normal_median": place.normal.median, "percent_of_median": place.percent_of_median}
        for place in places
    )
    table["name"] = table["name"].fillna(table["location"])
    return table.astype({name: float for name in table if name not in _LABELS})


def of_leaderboard(board: Leaderboard) -> pd.DataFrame:
    table = pd.DataFrame(
        entry.model_dump(include={"rank", "name", "method", "verdict"})
        | {"metric": board.metric, **dict(entry.overall[board.metric])}
        for entry in board.entries
    )
    return table.astype(dict.fromkeys(("value", "low", "high"), float))
