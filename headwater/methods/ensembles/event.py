"""An event whose chance a seasonal method gives, such as drought."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from pydantic import model_validator

from headwater.arrays import Floats
from headwater.cases.inputs import Occasion, Training
from headwater.ensembles.moments import mean_and_spread
from headwater.methods.base import Event, Prediction
from headwater.methods.climatology import PastYears
from headwater.packing import stored
from headwater.spec.base import Spec


@stored("season_event")
@dataclass(frozen=True)
class EventFit:
    threshold: Floats  # for the whole season
    above: bool
    past: PastYears

    def added_to(self, prediction: Prediction, occasion: Occasion) -> Prediction:
        """Both chances know the season so far, which is no credit to the method."""
        so_far = occasion.inputs.target.so_far(occasion.view, occasion.case)
        event = Event(self.threshold, self.above, so_far, so_far)
        chance, base_rate = (
            event.chance_under(each.shifted(so_far))
            for each in (prediction.distribution, self.past.distribution)
        )
        return replace(prediction, event=replace(event, chance=chance, base_rate=base_rate))


class SeasonEvent(Spec):
    """The season ending below a threshold, or above one."""

    below: float | None = None
    above: float | None = None
    scale: Literal["standard_deviations", "amount"] = "standard_deviations"
    """From the mean of each fit's training years, or else in the target's units."""

    @model_validator(mode="after")
    def _has_one_side(self) -> Self:
        if (self.below is None) == (self.above is None):
            raise ValueError("give either below or above")
        if self.scale == "standard_deviations" and abs(self.below or self.above or 0) > 4:
            raise ValueError('the threshold is over 4 standard deviations; is its scale "amount"?')
        return self

    def fit(self, training: Training) -> EventFit:
        threshold = np.full(training.y.shape[1], self.below or self.above or 0.0)
        if self.scale == "standard_deviations":
            mean, spread = mean_and_spread(training.totals)
            threshold = mean + threshold * spread
        past = PastYears(training.y, training.nonnegative)
        return EventFit(threshold, self.below is None, past)
