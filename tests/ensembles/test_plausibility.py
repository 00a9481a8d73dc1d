"""Wrong units are refused, and large biases are not."""

import numpy as np
import pytest

from headwater.ensembles.plausibility import mismatch

WOBBLE = np.linspace(-1, 1, 12)[:, None]
DESERT = np.array([0.0] * 9 + [1, 2, 3])[:, None]


@pytest.mark.parametrize(
    ("forecast", "observed", "units", "refused"),
    [
        (12 + WOBBLE, 2 + WOBBLE, "degC", False),
        (59 + WOBBLE, 15 + WOBBLE, "degC", True),
        (59 + WOBBLE, 35 + WOBBLE, "degF", False),
        (100 + WOBBLE, 400 + WOBBLE, "mm", False),
        (4 + WOBBLE, 100 + WOBBLE, "mm", True),
        (30 + 28 * WOBBLE, DESERT, "mm", False),
    ],
)
def test_a_hindcast(forecast, observed, units, refused):
    assert bool(mismatch(list(forecast[:, None]), observed, units, units == "mm")) == refused
