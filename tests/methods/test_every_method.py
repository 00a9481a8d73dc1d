"""The promises that every registered method keeps, each in the simulated world of its family."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom, halfnorm

import headwater
from headwater.errors import InputError
from headwater.issuing import Issuance
from headwater.methods.base import Prediction
from headwater.methods.linear import Linear
from headwater.methods.registry import METHODS
from headwater.packing import pack, unpack
from headwater.pipeline import Pipeline
from headwater.products.outlook import Questions
from headwater.readers.objects import as_dataset
from headwater.spec.model import ModelSpec
from headwater.validation.hindcast import hindcast_table, run_split
from headwater.verification.assessment import score_rows
from tests.methods import changes
from tests.methods.worlds import SEASONS, WORLDS, World

# These read no predictor, so they have no signal to find.
CLIMATOLOGIES = {"climatology", "daily_climatology", "climatology_plus"}
# These are baselines that claim no calibration. Their skill record must show that they lack it.
UNCALIBRATED = {
    "outlooks-raw_ensemble": "the members as the models gave them",
    "outlooks-pooled_ensemble": "quantile mapping corrects a model's climate, not its spread",
    "storms-raw_members": "the members as the model gave them",
    "storms-corrected_members": "only their mean and variance are corrected",
    "storms-least_squares": "one value for each member, and no error around it",
}
# These widen their intervals by this factor for the error of a land model in a real basin. The
# simulated basins are the model's own, so there they may cover more, by that much and no further.
WIDENED = {"land-esp_of_measured_flow": 1.25}
# The columns of a hindcast that depend on the outcome. All others are known on the day of issue.
OUTCOME = r"^observed$|^event$|rps|^covered"


@dataclass(frozen=True, eq=False)
class Entrant:
    """One spec in one world."""

    name: str
    world: World
    body: dict

    @cached_property
    def spec(self):
        first, last = self.world.scored
        years = {"kind": "expanding", "first_year": first, "last_year": last}
        return ModelSpec.model_validate(self.body | {"validation": years})

    @property
    def data(self):
        return short_record(self.world)

    @cached_property
    def model(self):
        return headwater.train(self.spec, opened(self.world))

    def worker(self, data=None, spec=None):
        """A pipeline that shares nothing with any other, as in another process."""
        return Pipeline.of(spec or self.spec, open_all(self.world, data or self.data))

    @cached_property
    def on_signal(self):
        return self._scores(long_records(self.world))

    @cached_property
    def on_noise(self):
        """The same records, with a target that nothing can foresee."""
        records = long_records(self.world)
        target = Pipeline.of(self._long_spec, records[0]).inputs.target
        name = target.spec.dataset
        return self._scores(
            data | {name: changes.shuffled(data[name], target.variable, seed)}
            for seed, data in enumerate(records)
        )

    @property
    def _long_spec(self):
        body = self.body | self.world.long_spec
        if self.world.long_options:
            body["method"] = body["method"] | self.world.long_options
        return ModelSpec.model_validate(body)

    def _scores(self, records):
        """Of all the records' hindcasts as one: the whole, and each location."""
        tables = []
        for number, data in enumerate(records):
            pipeline = Pipeline.of(self._long_spec, data)
            replays = [
                run_split(pipeline, each)[1] for each in pipeline.splits.values() if each.test
            ]
            table = hindcast_table(pipeline, replays)
            tables.append(table.assign(location=table["location"] + f" of {number}"))
        return score_rows(pd.concat(tables, ignore_index=True))


def open_all(world, data):
    return {name: as_dataset(each) for name, each in world.derive(data).items()}


@cache
def short_record(world):
    return world.short()


@cache
def opened(world):
    return open_all(world, short_record(world))


@cache
def long_records(world):
    return [open_all(world, world.long(seed)) for seed in range(world.records)]


ENTRANTS = [
    Entrant(f"{world.name}-{name}", world, body)
    for world in WORLDS
    for name, body in world.specs().items()
]
every_method = pytest.mark.parametrize("entrant", ENTRANTS, ids=lambda each: each.name)


def replayed(pipeline, day):
    """The hindcast of the one split that scores ``day``."""
    splits = pipeline.splits.values()
    (split,) = (each for each in splits if any(case.issue == day for case in each.test))
    return hindcast_table(pipeline, [run_split(pipeline, split)[1]])


def on(day, hindcast):
    return hindcast[hindcast["issue_date"] == day].sort_values("location", ignore_index=True)


def middle_day(entrant):
    """In the last scored year, but with more of that year to come if the timing has any."""
    hindcast = entrant.model.hindcast
    days = hindcast.loc[hindcast["year"] == hindcast["year"].max(), "issue_date"].unique()
    return days[len(days) // 2]


@pytest.mark.parametrize("kind", METHODS)
def test_it_has_a_world(kind):
    assert any(each.body["method"]["kind"] == kind for each in ENTRANTS), (
        f"No world in tests/methods/worlds.py suits {kind}. Add one for its family."
    )


@every_method
@pytest.mark.parametrize(
    ("later", "holes"),
    [
        pytest.param(False, 0, id="first", marks=pytest.mark.long),
        pytest.param(True, 0.2, id="later"),
    ],
)
def test_nothing_sees_the_future(entrant, later, holes):
    """The first day follows its fit most closely, and a later one has scored days behind it."""
    day = middle_day(entrant) if later else entrant.model.hindcast["issue_date"].min()
    rng, target = np.random.default_rng(0), entrant.model.pipeline.inputs.target
    concurrent = entrant.spec.timing.kind == "concurrent"  # it may read the day's own predictors

    # A case with a gap in its outcome would not be in the hindcast to compare.
    predictors = {each.dataset for each in entrant.spec.predictors} - {target.spec.dataset}

    def changed(name, dataset):
        def redrawn(variable):
            is_target = (name, variable) == (target.spec.dataset, target.variable)
            late = changes.published(dataset) > pd.Timestamp(day) + pd.Timedelta(
                days=int(concurrent and not is_target)
            )
            return changes.redrawn(dataset[variable], late, rng, holes * (name in predictors))

        return dataset.assign({variable: redrawn(variable) for variable in dataset.data_vars})

    other = entrant.worker({name: changed(name, each) for name, each in entrant.data.items()})
    whole, after = entrant.model.hindcast, replayed(other, day)
    known = whole.columns.drop(whole.filter(regex=OUTCOME).columns)
    pd.testing.assert_frame_equal(on(day, whole)[known], on(day, after)[known], rtol=1e-9)
    both = whole.merge(after, on=["issue_date", "location"])
    assert (both["observed_x"] != both["observed_y"]).any(), "the future did not change"


@every_method
def test_the_hindcast_is_the_forecast_replayed(entrant):
    model, day = entrant.model, middle_day(entrant)
    if model.spec.timing.kind == "concurrent":
        with pytest.raises(InputError, match="simulates and cannot forecast"):
            model.forecast(day)
        return
    issued = pd.DataFrame(
        {"location": place.location, "mean": place.mean, **dict(place.terciles), **place.figures}
        | {f"exceedance_{chance}": amount for chance, amount in place.exceedance.items()}
        | ({"event_chance": place.event.chance} if place.event else {})
        for place in model.forecast(day).locations
    ).sort_values("location", ignore_index=True)
    shared = issued.columns.intersection(model.hindcast.columns)
    assert {"mean", "exceedance_90", "above"} <= set(shared)
    pd.testing.assert_frame_equal(issued[shared], on(day, model.hindcast)[shared], rtol=1e-9)


@every_method
def test_stored_and_reloaded_it_gives_the_same_numbers(entrant):
    model, day = entrant.model, middle_day(entrant)
    ours, case = model.pipeline, model.spec.timing.case_on(day)
    fit = ours.fit(next(split for split in ours.splits.values() if case in split.test))
    spec = ModelSpec.model_validate_json(ours.settled_spec().model_dump_json())

    def numbers(pipeline, fit):
        if spec.timing.kind == "concurrent":
            return pipeline.predict(fit, case, pipeline.inputs.view)[0].distribution.table.values
        return Issuance.prepare(pipeline, day, {}).issue(fit, model.skill, Questions())[0]

    np.testing.assert_equal(
        numbers(entrant.worker(spec=spec), unpack(pack(fit))), numbers(ours, fit)
    )


@every_method
def test_one_worker_equals_two(entrant):
    """The model's worker went through the years in order. Another starts from the far end, so each
    part is made with other parts behind it, or none."""
    model, other = entrant.model, entrant.worker()
    splits = [split for split in model.pipeline.splits.values() if split.test]
    assert len(splits) >= 2
    parts = [run_split(other, split)[1] for split in reversed(splits)]
    shared = hindcast_table(model.pipeline, unpack(pack(parts)))
    pd.testing.assert_frame_equal(shared, model.hindcast, rtol=1e-9, atol=1e-9)


@every_method
def test_other_units_and_another_order_give_the_same_forecast(entrant):
    model, day = entrant.model, middle_day(entrant)
    other = entrant.worker(
        {name: changes.in_other_units_and_order(each) for name, each in entrant.data.items()}
    )
    order = ["issue_date", "location"]
    theirs = replayed(other, day).set_index(order)
    ours = model.hindcast.set_index(order).loc[theirs.index]
    factor, offset = 1, 0
    if other.inputs.target.units != model.skill.units:
        _, factor, offset = changes.OTHER_UNITS[model.skill.units]
    # Values are stored to seven digits, and a thousandth of the spread decides nothing.
    near = 1e-3 * (ours["exceedance_10"] - ours["exceedance_90"]).mean()
    for column in ("mean", "exceedance_90", "exceedance_10"):
        np.testing.assert_allclose((theirs[column] - offset) / factor, ours[column], atol=near)
    for column in ours.columns.intersection(["above", "event_chance"]):
        np.testing.assert_allclose(theirs[column], ours[column], atol=2e-3)


@every_method
def test_its_quantiles_never_cross_or_pass_a_floor(entrant):
    model = entrant.model
    quantiles = model.hindcast.filter(regex=r"^exceedance_\d+$")
    assert np.diff(quantiles).min() >= 0
    assert model.skill.units == "degC" or quantiles.min(axis=None) >= 0
    if model.spec.method.kind in ("climatology", "daily_climatology"):
        assert model.skill.overall["crpss"].value == pytest.approx(0, abs=1e-12)


@pytest.mark.long
@every_method
def test_noise_earns_no_skilful_beyond_chance(entrant):
    """Each location is a trial with a chance of 5%, and chance passes the limit once in 1,000.
    Together they would show a far smaller leak."""
    whole, places = entrant.on_noise
    assert all(place.overall["crpss"].low is not None for place in places)
    verdicts = [place.verdict for place in places]
    assert verdicts.count("skilful") <= binom.ppf(0.999, len(verdicts), 0.05)
    assert whole.verdict != "skilful"


@pytest.mark.long
@every_method
def test_intervals_cover_as_they_claim(entrant):
    """80% to within a tenth of itself, which is about four standard errors of 400 outcomes."""
    found = entrant.on_signal, entrant.on_noise
    assert all(sum(place.n for place in places) >= 400 for _, places in found)
    coverages = [whole.overall["coverage80"].value for whole, _ in found]
    most = halfnorm.cdf(halfnorm.ppf(0.88) * WIDENED.get(entrant.name, 1))
    covers = all(0.72 <= each <= most for each in coverages)
    assert covers == (entrant.name not in UNCALIBRATED), coverages


@pytest.mark.long
@every_method
def test_it_finds_the_signal(entrant):
    """So that doing nothing keeps none of the promises above."""
    if entrant.spec.method.kind not in CLIMATOLOGIES:
        assert entrant.on_signal[0].overall["correlation"].low > 0


class Leaky(Linear):
    """Moves a tenth of the way to the outcome."""

    def predict(self, fit, occasion):
        forecast, inputs = super().predict(fit, occasion).distribution, occasion.inputs
        outcome = inputs.target.observed(inputs.view, occasion.case)
        return Prediction(forecast.shifted(0.1 * (outcome - forecast.mean)))


class Overconfident(Linear):
    """Its spread is a quarter too small."""

    def predict(self, fit, occasion):
        forecast = super().predict(fit, occasion).distribution
        values = forecast.values + 0.25 * (forecast.mean[:, None] - forecast.values)
        return Prediction(type(forecast)(values, forecast.mean))


@pytest.mark.parametrize(
    ("cheat", "check", "finding"),
    [
        (Leaky, lambda it: test_nothing_sees_the_future(it, False, 0), "are different"),
        (Leaky, test_noise_earns_no_skilful_beyond_chance, "skilful"),
        (Overconfident, test_intervals_cover_as_they_claim, r"^\[0\.\d+, 0\.6"),
    ],
    ids=["future", "noise", "coverage"],
)
def test_the_checks_catch_a_cheat(cheat, check, finding):
    with pytest.raises(AssertionError, match=finding):
        check(Entrant("cheat", SEASONS, SEASONS.spec("linear") | {"method": cheat()}))
