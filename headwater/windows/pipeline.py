"""The pipeline of `window` timing.

A window method learns from all that is published on each issue date. What a `Split` fixes, and
`refit` renews, is the base period of its climatology and its calibration.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from functools import cached_property
from weakref import WeakValueDictionary

import numpy as np

from headwater.arrays import Floats, Ints
from headwater.cases.inputs import Inputs
from headwater.cases.target import TargetReader
from headwater.cases.view import View
from headwater.data.dataset import Dataset
from headwater.errors import InputError, UnavailableError
from headwater.limits import MIN_TRAINING_YEARS
from headwater.methods.base import Prediction
from headwater.methods.climatology import PastYears
from headwater.methods.windows.base import WindowMethod
from headwater.pipeline import Fit, Pipeline
from headwater.spec.calendar import DAY
from headwater.spec.model import ModelSpec
from headwater.spec.timing import ANY_DAY, Case
from headwater.validation.splits import Split, merge, scored_years
from headwater.windows.frame import Frame
from headwater.windows.history import History
from headwater.windows.record import Record

_CALIBRATION_YEARS = 8
_STAND_IN_YEARS = 30
_STALE_DAYS = 14
_ARRAYS_HELD = 25  # each of the record's size, by its frame and methods
_RECORDS: WeakValueDictionary[tuple[object, ...], Record] = WeakValueDictionary()


class WindowPipeline(Pipeline):
    method: WindowMethod

    def __init__(
        self, spec: ModelSpec, datasets: Mapping[str, Dataset], method: WindowMethod
    ) -> None:
        view, timing = View(datasets), spec.timing
        if timing.kind != "window":
            raise InputError(f"{method.kind} is for window timing.", field="method")
        if (step := view.observations(spec.target.dataset, "target.dataset").periods.step) != "day":
            raise InputError(
                f"Window timing needs daily data, and {spec.target.dataset!r} has one value a "
                f"{step.replace('_', ' ')}.",
                field="target.dataset",
            )
        if not spec.past_only:
            raise InputError(
                "Window methods learn from all earlier days, so use expanding or holdout.",
                field="validation",
            )
        if spec.target.detrend or spec.target.transform:
            raise InputError(
                "With window timing the target takes no detrend or transform.", field="target"
            )
        target = TargetReader(spec.target, timing, view)
        super().__init__(spec, Inputs(view, target, [], {}))
        self._timing, self.method = timing, method
        # Models that differ only in method share the record, and so the forecasts of their parts.
        same = (
            spec.model_dump_json(include={"timing", "target", "predictors", "train_from"}),
            *(id(datasets[name]) for name in spec.dataset_names()),
        )
        self.record = _RECORDS.setdefault(
            same, Record(timing, target, spec.predictors, view, spec.train_from)
        )
        self.method.check(self.record)
        self.inputs.other_sources = self.record.sources
        self.cases = [case for case in target.cases if case.start.year >= (spec.train_from or 0)]

        # A base period needs whole calendar years, so the first scored year needs one to spare.
        years = sorted({timing.year_of(case) for case in self.cases})
        years = [year for year in years if year > self.cases[0].start.year]
        first, last = (
            scored_years(years, spec.validation) if len(years) > MIN_TRAINING_YEARS else (0, 0)
        )
        self._scored = [case for case in self.cases if first <= timing.year_of(case) <= last]
        if not self._scored or first < years[MIN_TRAINING_YEARS]:
            raise InputError(
                f"Too few years. A window model needs {MIN_TRAINING_YEARS} whole years before "
                "those that it "
                f"scores, and the record runs from {self.record.days[0]} to "
                f"{datasets[spec.target.dataset].periods.span.end}.",
                field="validation",
            )

    @cached_property
    def final_splits(self) -> dict[str, Split]:
        latest = self.latest_case(self.inputs.view)
        if latest.issue < self._scored[0].issue:
            raise InputError(
                f"The values of {self.inputs.target.label} stop before {latest.issue}, and scoring "
                f"starts on {self._scored[0].issue}. Set an earlier first_year.",
                field="validation",
            )
        return {ANY_DAY: self.split_for(latest)}

    @cached_property
    def splits(self) -> dict[str, Split]:
        scored = [Split(self.split_for(case).training, [case]) for case in self._scored]
        return {split.key: split for split in merge([*scored, *self.final_splits.values()])}

    def split_for(self, case: Case) -> Split:
        day = case.issue if self.spec.refit == "each_case" else self._timing.year_start(case)
        if self.spec.fits_once:
            day = min(day, self._scored[0].issue)
        last = day - (self.record.dataset.latency_days + 1) * DAY
        training = [each for each in self.cases if each.end <= last]
        if not training or training[-1].start.year - training[0].start.year < MIN_TRAINING_YEARS:
            raise UnavailableError(
                f"Too few years were known on {day}: a fit needs {MIN_TRAINING_YEARS}.",
                field="issue_date",
            )
        return Split(training, [])

    def latest_case(self, view: View) -> Case:
        """Issued as soon as the target's last value is published."""
        days = self.record.days[np.isfinite(self.record.daily).any(axis=1)]
        # A mistyped date in the future must not become the latest.
        last = days[days <= np.datetime64("today")].max(initial=days[0])
        return self._timing.last_case_by(self.record.dataset.published(last.item()))

    @property
    def footprint(self) -> int:
        return 8 * _ARRAYS_HELD * len(self.record.days) * len(self.inputs.target.sites)

    def require_inputs(self, case: Case, view: View) -> None:
        record = self.record
        due = record.row(case.start) - self._timing.lead_days - record.dataset.latency_days
        recent = record.daily[max(due - _STALE_DAYS, 0) : max(due, 0)]
        if self.method.kind in ("auto", "pooled", "teleconnections") and np.isnan(recent).all():
            # These count an unknown anomaly as normal, which suits a gap but not a stopped record.
            raise UnavailableError(
                f"{self.spec.target.dataset!r} has no value in the last {_STALE_DAYS} days that "
                f"were due on {case.issue}. Bring it up to date.",
                field="issue_date",
            )

    def fingerprint(self, split: Split) -> str:
        """A fit depends only on the rows up to its last case, so new days leave it good."""
        record, rows = self.record, self.record.row(split.training[-1].start) + 1
        digest = hashlib.sha256(
            f"{split.key} {record.delta} {record.target.locations.ids}".encode()
        )
        for values in (
            record.daily[: rows + self._timing.length_days - 1],
            *(each.values[:rows] for each in record.features),
            *(part for runs in record.runs for part in runs.published_for(rows - 1)),
        ):
            digest.update(np.nan_to_num(values, nan=np.inf).tobytes())
        return digest.hexdigest()

    def _history(self, training: list[Case], row: int) -> History:
        """The base period is cut to the whole years that the fit's last case has behind it."""
        normals, latest = self.spec.normals, training[-1].start.year - 1
        earliest = self.record.days[0].item().year
        first, last = max(normals.first_year, earliest), min(normals.last_year, latest)
        whole_from = max(first, (self.record.days[0].item() - DAY).year + 1)
        if last - whole_from + 1 < MIN_TRAINING_YEARS:
            first, last = max(latest - _STAND_IN_YEARS + 1, earliest), latest
        if (frame := self.record.frame) is None or frame.years != (first, last):
            frame = self.record.frame = Frame(self.record, first, last)
        return History(frame, row)

    def fit(self, split: Split) -> Fit:
        last = split.training[-1].start
        history = self._history(split.training, self.record.row(last) + self.record.delta)
        for runs in self.record.runs:
            runs.require_like(history.y)
        rows = [
            self.record.row(case.start)
            for case in split.training
            if (last - case.start).days < 365 * _CALIBRATION_YEARS
        ]
        return Fit(split.training, self.method.fit(history, rows))

    def predict(self, fit: Fit, case: Case, view: View) -> tuple[Prediction, Floats]:
        history = self._history(fit.cases, self.record.row(case.start))
        prediction = self.method.predict(fit.method, history)
        self.require_forecast(prediction, case)
        if self.method.parts(self.record):  # climatology has none, and reads nothing
            prediction = replace(prediction, outside_range=history.outside_range())
        return prediction, np.zeros(len(self.inputs.target.locations))

    def climatology(self, fit: Fit, case: Case) -> tuple[PastYears, PastYears]:
        history = self._history(fit.cases, self.record.row(case.start))
        years = PastYears(history.frame.same_window(history.row), history.frame.nonnegative)
        return years, years

    def past_targets(self, fit: Fit, case: Case, day: date) -> tuple[Ints, Floats]:
        history = self._history(fit.cases, self.record.row(case.start))
        first, last = history.frame.years
        return np.arange(first, last + 1), history.frame.same_window(history.row)
