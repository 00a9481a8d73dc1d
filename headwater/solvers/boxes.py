"""Area-weighted box means that ignore land and survive gaps."""

import numpy as np
from numba import njit

from headwater.arrays import Floats, Ints


@njit(cache=True, nogil=True)
def add_present(values: Floats, total: Floats, count: Ints) -> None:
    """Add the values that are not NaN to a running total. All are spans x cells."""
    for span in range(values.shape[0]):
        for cell in range(values.shape[1]):
            if not np.isnan(values[span, cell]):
                total[span, cell] += values[span, cell]
                count[span, cell] += 1


@njit(cache=True, nogil=True)
def box_anomalies(values: Floats, normal: Floats, box: Ints, area: Floats, boxes: int) -> Floats:
    """The mean departure from ``normal`` in each span and box; NaN if half its area is missing.

    Averaging departures, not values, keeps a missing cell from moving the mean along the box's
    own gradient. Cells with no normal, such as land, never count.
    """
    means = np.empty((values.shape[0], boxes))
    for span in range(values.shape[0]):
        total, present, usual = np.zeros(boxes), np.zeros(boxes), np.zeros(boxes)
        for cell in range(values.shape[1]):
            if not np.isnan(normal[span, cell]):
                usual[box[cell]] += area[cell]
                if not np.isnan(values[span, cell]):
                    departure = np.float64(values[span, cell]) - normal[span, cell]
                    total[box[cell]] += area[cell] * departure
                    present[box[cell]] += area[cell]
        for each in range(boxes):
            enough = 2 * present[each] > usual[each]
            means[span, each] = total[each] / present[each] if enough else np.nan
    return means
