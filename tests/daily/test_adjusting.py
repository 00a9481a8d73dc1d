"""A forecaster's change to a forecast of daily rain."""

import pytest

from headwater.errors import InputError
from headwater.operations.notebook import Operations
from tests.daily.made_up import train


@pytest.fixture(scope="module")
def issued():
    operations = Operations(train("statistics"))
    days = (operations.issue(f"2016-01-{day}") for day in range(10, 20))
    return operations, next(each for each in days if not each.locations[0].event.alert)


@pytest.mark.parametrize(
    "change", [{"scale": 11}, {"scale": 0.11}, {"scale": 95}, {"spread": 12}, {"shift": 2000}]
)
def test_a_slip_of_the_keyboard_is_refused(issued, change):
    operations, raw = issued
    with pytest.raises(InputError) as refusal:
        operations.adjust(raw, **change)
    assert refusal.value.field in change


def test_the_alert_follows_the_change_and_no_figure_contradicts_it(issued):
    operations, raw = issued
    wet = operations.adjust(raw, shift=raw.locations[0].event.threshold + 1, locations=["coast"])
    assert (wet.locations[0].event.chance, wet.locations[0].event.alert) == (1, True)
    assert wet.locations[0].figures["chance_dry"] is None
    assert wet.locations[1] == raw.locations[1]
