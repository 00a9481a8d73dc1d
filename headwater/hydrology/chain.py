"""The chain of an outlook: today's state, then weather to come, then the season's members."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np

from headwater.arrays import Floats
from headwater.cases.inputs import Inputs
from headwater.cases.view import View
from headwater.distribution import Quantiles
from headwater.ensembles.schedule import pieces_of
from headwater.errors import UnavailableError
from headwater.hydrology.catchments import Catchments
from headwater.hydrology.drought import spread_of
from headwater.hydrology.forecast_models import ForcingFit, ForecastModels
from headwater.hydrology.model import ObservedRun
from headwater.hydrology.traces import Traces
from headwater.hydrology.weather import SPIN_UP_DAYS
from headwater.spec.calendar import DAY, Span
from headwater.spec.timing import Case

ESP = "esp"


@dataclass(frozen=True)
class Ensemble:
    """The part of the season that is still to come, as the land model has it."""

    members: dict[str, Floats]  # by source, members x locations
    weights: Floats | None  # of all the members in turn; None if they are equal

    @property
    def pooled(self) -> Floats:
        return np.concatenate(list(self.members.values()))

    @property
    def distribution(self) -> Quantiles:
        return spread_of(self.pooled, self.weights)


class Chain:
    def __init__(self, land: Catchments, inputs: Inputs, models: ForecastModels | None) -> None:
        self.land, self.models, self._target = land, models, inputs.target

    def remainder(self, case: Case) -> Span:
        """The days of the season whose target is not published on the issue date."""
        known = self._target.known_span(case)
        return Span(known.end + DAY if known else case.start, case.end)

    def first_day(self, case: Case) -> date:
        """Of the traces. All weather before it is published on the issue date."""
        return case.issue - self.land.reader.dataset.latency_days * DAY

    def has_state(self, case: Case, weather: Span) -> bool:
        return weather.start + SPIN_UP_DAYS * DAY < self.first_day(case) <= weather.end + DAY

    def require_inputs(self, case: Case, view: View) -> None:
        reader, last = self.land.reader, self.first_day(case) - DAY
        if (published := reader.dataset.published(last)) > view.as_of:
            raise UnavailableError(
                f"This forecast is scheduled for {case.issue}, and starts from the weather through "
                f"{last}, which is not published until {published}.",
                field="issue_date",
            )
        if not self.has_state(case, reader.extent.span):
            raise UnavailableError(
                f"The forecast for {case.span} starts from the weather through {last}, and "
                f"{reader.spec.dataset!r} is complete from {reader.extent.span}."
                + "".join(f" {note}" for note in reader.extent.notes),
                field="issue_date",
            )
        if self.models:
            self.models.require_run(view, case)

    def start_value(self, run: ObservedRun, case: Case) -> Floats:
        """The output on the last day of observed weather."""
        row = run.weather.row(self.first_day(case))
        return self.land.as_target(run.output(self.land.output, row - 1, row)[0])

    def simulated(self, run: ObservedRun, case: Case) -> Floats:
        """The remainder under the weather that came. Only for training years."""
        first, last = map(run.weather.row, self.remainder(case))
        sums = run.output(self.land.output, first, last + 1, daily=False)[0]
        return self.land.as_target(sums, case.span)

    def past_weather(self, case: Case, training: Sequence[Case]) -> Traces:
        ahead = Span(self.first_day(case), case.end)
        pieces = pieces_of(ahead, [case.issue, self.remainder(case).start])
        years_on = np.array([[each.end.year - case.end.year] * len(pieces) for each in training])
        return Traces(self.land.weather, pieces, years_on)

    def traces(
        self, case: Case, view: View, training: Sequence[Case], fit: ForcingFit | None
    ) -> tuple[dict[str, Traces], Floats | None]:
        """By source, with the weight of each member at each place if they differ."""
        past = self.past_weather(case, training)
        if not (self.models and fit):
            return {ESP: past}, None
        traces = self.models.traces(fit, case, view, past)
        return traces, self.models.shares(fit, traces) if len(traces) > 1 else None

    def members(self, run: ObservedRun, case: Case, traces: Traces) -> Floats:
        counted = [piece.start >= self.remainder(case).start for piece in traces.pieces]
        sums = traces.through(run, (self.land.output,))[0, counted].sum(axis=0)
        # A gauge may report later than the weather does, or only by month.
        first, stop = map(run.weather.row, (self.remainder(case).start, self.first_day(case)))
        if first < stop:
            sums += run.output(self.land.output, first, stop, daily=False)
        return self.land.as_target(sums, case.span)

    def ensemble(
        self,
        run: ObservedRun,
        case: Case,
        view: View,
        training: Sequence[Case],
        fit: ForcingFit | None,
    ) -> Ensemble:
        traces, shares = self.traces(case, view, training, fit)
        members = {name: self.members(run, case, each) for name, each in traces.items()}
        # A combined location's weights are its places', combined as its values are.
        return Ensemble(members, None if shares is None else self.land.as_target(shares))
