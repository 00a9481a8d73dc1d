"""The cosine between forecast and observed anomaly maps, the skill score of the Forecast Rodeo.

It flatters. A warming climate rewards "warm everywhere", and skewed rain rewards its median, so
both are scored beside it.
"""

import numpy as np
import pandas as pd

from headwater.verification.metrics import ratio

FEWEST_LOCATIONS = 3
BASELINES = ("above_normal_everywhere", "climatological_median")


def cosines(rows: pd.DataFrame) -> pd.DataFrame:
    """For each date with enough locations: the forecast's `cosine`, and the two baselines'."""
    observed, dates = rows["observed"] - rows["climatology_mean"], rows["issue_date"]

    def total(values: pd.Series) -> pd.Series:
        return values.groupby(dates).sum()

    forecasts = {
        "cosine": rows["mean"] - rows["climatology_mean"],
        "above_normal_everywhere": 1 + 0 * observed,
        "climatological_median": rows["climatology_median"] - rows["climatology_mean"],
    }
    table = pd.DataFrame({"year": rows["year"].groupby(dates).first()})
    for name, forecast in forecasts.items():
        size = np.sqrt(total(forecast**2) * total(observed**2)).to_numpy()
        # A map of zeros scores 0.
        table[name] = np.nan_to_num(ratio(total(forecast * observed).to_numpy(), size))
    return table[dates.groupby(dates).size() >= FEWEST_LOCATIONS]
