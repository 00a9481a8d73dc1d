"""One analysis, as parts that may run anywhere, and the step that gathers them."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from headwater.arrays import Bools, Floats
from headwater.data.dataset import Dataset
from headwater.enso import fields, neural, regressions
from headwater.enso.analysis import Analysis
from headwater.enso.cross_validation import cross_validate
from headwater.enso.reading import Sources
from headwater.enso.sample import Sample
from headwater.enso.spec import AnalysisSpec
from headwater.enso.summary import AnalysisSummary, WithoutStrongest
from headwater.readers.objects import Data, as_dataset
from headwater.solvers.tanh_networks import RESTRAINTS, Networks, fit_networks
from headwater.spec.base import parse

_PART = 200  # replicates


class Part(NamedTuple):
    trimmed: bool  # whether the strongest events are left out
    first: int
    stop: int


class Analyser:
    """Building one refuses whatever can be seen to be wrong without reading any values."""

    def __init__(self, spec: AnalysisSpec, datasets: Mapping[str, Dataset]) -> None:
        self.spec, self._sources = spec, Sources(spec, datasets)

    @cached_property
    def sample(self) -> Sample:
        return Sample.read(self._sources)

    def parts(self) -> list[Part]:
        total = self.spec.replicates
        return [
            Part(trimmed, first, min(first + _PART, total))
            for trimmed in [False] + [True] * bool(self.spec.strongest)
            for first in range(0, total, _PART)
        ]

    def run(self, part: Part) -> Networks:
        """The kept components shape the hidden units. Lesser ones then get output weights too:
        without them, a location's interval would miss whatever is peculiar to it."""
        sample, (counts, starts) = self.sample, self._draw(part)
        outputs, restraint = sample.scores[:, : sample.kept], RESTRAINTS[self.spec.curves]
        networks = fit_networks(sample.index, outputs, counts, starts, restraint)
        solver = networks.output_solver(sample.index, counts, restraint.ridge)
        return replace(networks, weights=solver @ sample.mapped_scores)

    def _used(self, trimmed: bool) -> Bools:
        sample, count = self.sample, self.spec.strongest * trimmed
        years, first = np.unique(sample.winters, return_index=True)
        ranked = years[np.argsort(sample.winter_index[first], kind="stable")]
        return np.isin(sample.winters, ranked[count : len(ranked) - count])

    def _draw(self, part: Part) -> tuple[Floats, Floats]:
        """How often each replicate holds each month, and its networks' starts. A replicate has
        random numbers of its own, so it is the same in whichever part it falls."""
        spec, number = self.spec, self.sample.winter_numbers
        winters = np.unique(number[self._used(part.trimmed)])
        counts, starts = [], []
        for replicate in range(part.first, part.stop):
            rng = np.random.default_rng([spec.seed, part.trimmed, replicate])
            drawn = rng.choice(winters, len(winters))
            counts.append(np.bincount(drawn, minlength=number.max() + 1)[number])
            starts.append(rng.random((spec.starts, 2, spec.hidden_units)))
        return np.array(counts, float), np.array(starts)

    def finish(self, results: list[Networks]) -> Analysis:
        """``results`` are in the order of `parts`."""
        spec, sample, source = self.spec, self.sample, self._sources
        whole = sum(not part.trimmed for part in self.parts())
        networks, kept = Networks.joined(results[:whole]), sample.scores[:, : sample.kept]
        patterns = fields.regressed_on(sample.mapped_scores, sample.response)
        counts = self._draw(Part(False, 0, spec.replicates))[0]

        parts = neural.split(networks, sample, self._used(False), patterns, spec.seed)
        polynomial, terms = regressions.polynomial(sample, counts)
        cross_validation, skill = cross_validate(sample, counts)
        maps = neural.extremes(networks, sample, patterns) | {
            "patterns": parts.maps,
            "polynomial": terms,
            "composites": regressions.composites(sample, counts),
            "one_sided": regressions.one_sided(sample, counts),
        }
        check = None
        if spec.strongest:
            used = self._used(True)
            again = neural.split(
                Networks.joined(results[whole:]), sample, used, patterns, spec.seed
            )
            check, maps["without_strongest"] = self._compared(again, parts), again.maps
        events = {
            name: np.unique(sample.winters[months]).tolist()
            for name, months in regressions.events(sample).items()
        }
        summary = AnalysisSummary(
            variable=source.response.reading.variable,
            units=source.response.reading.units,
            simulated=source.index.dataset.simulated or source.response.dataset.simulated,
            first_month=sample.months[0],
            last_month=sample.months[-1],
            n=len(sample.months),
            winters=len(set(sample.winters)),
            locations=len(sample.places),
            index=sample.index_summary,
            components=sample.kept,
            variance_kept=(kept**2).sum() / (sample.scores**2).sum(),
            response=parts.summary,
            without_strongest=check,
            polynomial=polynomial,
            cross_validation=cross_validation,
            warm_winters=events["warm"],
            cold_winters=events["cold"],
            warnings=sample.warnings
            + [
                f"There is no {name} composite: it needs {regressions.FEWEST_EVENTS} winters."
                for name in events
                if name not in maps["composites"]
            ],
        )
        series = {
            "month": np.array([f"{month:%Y-%m}" for month in sample.months]),
            "winter": sample.winters,
            "index": sample.index,
            "nonlinear": parts.series["nonlinear"],
        }
        return Analysis(
            summary.model_dump_json(), sample.places, sample.response.std(axis=0), sample.widening,
            networks, sample.mapped_scores, patterns, series, maps, skill,
        )  # fmt: skip

    def _compared(self, trimmed: neural.Parts, whole: neural.Parts) -> WithoutStrongest:
        sample = self.sample
        linear, nonlinear = (
            float(fields.correlation(trimmed.maps[name].value, each.value, sample.weights))
            for name, each in whole.maps.items()
        )
        return WithoutStrongest(
            **dict(trimmed.summary),
            winters_left_out=np.unique(sample.winters[~self._used(True)]).tolist(),
            linear_pattern_correlation=linear,
            nonlinear_pattern_correlation=nonlinear,
        )


def analyse(spec: AnalysisSpec | Mapping[str, Any], datasets: Mapping[str, Data]) -> Analysis:
    """How a field responds to ENSO. ``datasets`` is as for `headwater.train`."""
    data = {name: as_dataset(each) for name, each in datasets.items()}
    analyser = Analyser(parse(AnalysisSpec, spec), data)
    return analyser.finish([analyser.run(part) for part in analyser.parts()])
