"""The diagnostic of the land model's outlooks: every member's path through the season."""

import numpy as np
import pandas as pd

from headwater.data.locations import find
from headwater.errors import InputError
from headwater.hydrology.downloads import require_traces, traces_of
from headwater.studies.subject import Subject


def traces(subject: Subject) -> pd.DataFrame:
    """Of the forecast to explain, before the regression to the target and the widening."""
    issuance, fit = subject.forecast()
    land = require_traces(issuance).chain.land
    if subject.location not in land.reader.places.ids:
        raise InputError("Traces are of single locations. Choose one.", field="location")
    dataset = traces_of(issuance, fit, location=subject.location)
    units = dataset.variables[land.output].units
    values = dataset.read(
        land.output, slice(None), find(dataset.locations, [subject.location]), units
    )
    return pd.DataFrame(
        {
            "date": np.repeat(dataset.periods.start.astype(str), len(dataset.members)),
            "member": np.tile(dataset.members, len(values)),
            "variable": land.output,
            "units": units,
            "value": values.ravel(),
        }
    ).dropna()
