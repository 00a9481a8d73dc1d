"""Carry a model's values from its own locations to the target's."""

import numpy as np
from scipy import sparse

from headwater.arrays import Floats
from headwater.data.locations import SOLE_LOCATION, Grid, Locations, Points, distances_km
from headwater.data.regrid import bilinear
from headwater.errors import InputError, some

SAME_ID = "If they are one place, load them with the same id in `as_locations`."
_NEAR_KM = 50  # as a basin's middle is to its gauge


def same_place(one: Locations, other: Locations) -> bool:
    """Whether both are lone locations, and nothing but a name for the same spot sets them apart."""
    if not len(one) == len(other) == 1:
        return False
    a, b = (each.take(np.zeros(1, int)) for each in (one, other))
    away = distances_km(a.latitude, a.longitude, b.latitude, b.longitude)[0, 0]
    if a.positions_in(b)[0] == 0 or away <= _NEAR_KM:
        return True
    unnamed = SOLE_LOCATION in (*a.ids, *b.ids) or Grid in (type(one), type(other))
    return unnamed and bool(np.isnan(away))


def weights_to(places: Points, own: Locations, dataset: str, field: str) -> sparse.csr_array:
    """Places x ``own``: bilinear from a grid, and otherwise by id."""
    if same_place(places, own):
        return sparse.csr_array(np.ones((1, 1)))
    if isinstance(own, Grid):
        if len(unplaced := places.ids[np.isnan(places.latitude + places.longitude)]):
            raise InputError(
                f"{dataset!r} is a grid, so it needs the latitude and longitude of "
                f"{some(unplaced, 4)}. Give the observations a table of locations.",
                field=field,
            )
        weights = bilinear(own, places.latitude, places.longitude)
    else:
        found = places.positions_in(own)
        weights = sparse.csr_array(
            ((found >= 0) * 1.0, (np.arange(len(places)), np.maximum(found, 0))),
            (len(places), len(own)),
        )
    weights.eliminate_zeros()
    if len(absent := places.ids[weights.sum(axis=1) == 0]):
        raise InputError(
            f"{dataset!r} does not cover the locations {some(absent)}."
            + f" It is for {own.take(np.zeros(1, int)).ids[0]}. {SAME_ID}" * (len(own) == 1),
            field=field,
        )
    return weights


def carried(weights: sparse.csr_array, values: Floats) -> Floats:
    """Rows x cells as rows x places. Empty cells, as at a coast, leave their share to the rest."""
    present = np.isfinite(values)
    if present.all():
        return np.asarray(weights @ values.T).T
    share = weights @ present.T.astype(float)
    total = weights @ np.where(present, values, 0).T
    return np.asarray(total / np.where(share > 0, share, np.nan)).T
