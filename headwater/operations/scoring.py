"""Score issued forecasts against what was observed, apart from any hindcast."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from headwater.arrays import Floats
from headwater.errors import UnavailableError
from headwater.methods.base import Event
from headwater.operations.issued import Issued
from headwater.pipeline import Pipeline
from headwater.products.outlook import Outlook
from headwater.spec.timing import Case
from headwater.verification.scores import coverage

PERCENTS = (10, 50, 90)  # of the quantiles that get a pinball loss. 10 is the dry end.


def case_of(outlook: Outlook) -> Case:
    return Case(outlook.scheduled_date, outlook.target_start, outlook.target_end)


def observations(pipeline: Pipeline, case: Case) -> pd.Series:
    """By location, and only those whose whole period is there."""
    target = pipeline.inputs.target
    try:
        values = target.observed(pipeline.inputs.view, case)
    except UnavailableError:
        return pd.Series([], dtype=float)
    return pd.Series(values, target.locations.ids.tolist(), float).dropna()


def score_quantiles(
    locations: Sequence[str], quantiles: Floats, observed: pd.Series
) -> pd.DataFrame:
    """``quantiles`` is locations x `PERCENTS`. It is all that an outside forecast gives."""
    seen = observed.reindex(locations).to_numpy()
    miss = seen[:, None] - quantiles
    losses = miss * (np.array(PERCENTS) / 100 - (miss < 0))
    table = {
        "location": locations,
        "observed": seen,
        **{f"exceedance_{100 - percent}": quantiles[:, i] for i, percent in enumerate(PERCENTS)},
        **{f"pinball{percent}": losses[:, i] for i, percent in enumerate(PERCENTS)},
        "covered80": 1.0 * ((miss[:, 0] >= 0) & (miss[:, -1] <= 0)),
    }
    return pd.DataFrame(table).dropna()


def score_forecast(outlook: Outlook, issued: Issued, observed: pd.Series) -> pd.DataFrame:
    """One row for each location that has both a forecast and an observation."""
    ids, forecast = [place.location for place in outlook.locations], issued.forecast
    quantiles = np.column_stack([forecast.quantile(percent / 100) for percent in PERCENTS])
    seen = observed.reindex(ids).to_numpy()
    more = {
        "covered80": coverage(forecast, seen, 0.8),
        "crps": forecast.crps(seen),
        "climatology_crps": issued.climatology.crps(seen),
    }
    if events := [place.event for place in outlook.locations if place.event]:
        parts = np.array([(each.threshold, each.chance, each.base_rate) for each in events], float)
        event = Event(parts[:, 0], events[0].side == "above", parts[:, 1], parts[:, 2])
        more["brier"] = (event.chance - event.happened(seen)) ** 2
        more["climatology_brier"] = (event.base_rate - event.happened(seen)) ** 2
    table = score_quantiles(ids, quantiles, observed)
    return table.assign(**{name: values[table.index] for name, values in more.items()})
