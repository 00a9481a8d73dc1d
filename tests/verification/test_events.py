"""Events, quantiles and baselines, on made-up daily rain, against plain formulas."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics

from headwater.distribution import LEVELS, Members, Quantiles, mean_of_quantiles
from headwater.methods.base import Event
from headwater.products.outlook import terciles
from headwater.validation.batches import Trial, batches
from headwater.verification.assessment import assess
from headwater.verification.figures import case_figures

DAYS = 700
RNG = np.random.default_rng(0)
SIGNAL = RNG.normal(size=DAYS)
OBSERVED = np.maximum(3 * SIGNAL + RNG.normal(size=DAYS), 0)
RAW = np.maximum(5 * SIGNAL[:, None] + RNG.normal(size=(DAYS, 7)), 0)
RAW[:100] = np.nan
CHANCE = stats.norm.sf(4, 3 * SIGNAL)
HAPPENED = OBSERVED > 4


def trial():
    """Each day stands where a location would, so one call scores them all."""
    values = np.maximum(stats.norm.ppf(LEVELS, 3 * SIGNAL[:, None]), 0)
    past = Members(np.tile(np.maximum(np.linspace(-6, 6, 40), 0), (DAYS, 1)), np.zeros(DAYS))
    return Trial(
        Quantiles(values, mean_of_quantiles(values)),
        OBSERVED,
        past,
        past,
        event=Event(np.full(DAYS, 4.0), True, CHANCE, np.full(DAYS, 0.1), CHANCE > 0.3),
        baselines={"linear": Quantiles.at(1 + SIGNAL), "raw/1": Members(RAW, np.zeros(DAYS))},
    )


def hindcast():
    days = [date(2015, 1, 1) + timedelta(days=n) for n in range(DAYS)]
    return pd.DataFrame(case_figures(trial(), [0.95])).assign(
        issue_date=days,
        target_start=days,
        target_end=days,
        year=[day.year for day in days],
        water_year=2015,
        issue="any",
        location="a",
    )


def skill_of(rows):
    return assess(
        rows, scheme="holdout", past_only=True, concurrent=True, units="mm", simulated=True
    )


ROWS = hindcast()
SKILL = skill_of(ROWS)


def test_metrics_match_plain_formulas():
    alert, mean = CHANCE > 0.3, ROWS["mean"]
    parts = [
        np.corrcoef(mean, OBSERVED)[0, 1],
        mean.std(ddof=0) / OBSERVED.std(),
        mean.mean() / OBSERVED.mean(),
    ]
    expected = {
        "bss": 1 - metrics.brier_score_loss(HAPPENED, CHANCE) / np.mean((0.1 - HAPPENED) ** 2),
        "pod": metrics.recall_score(HAPPENED, alert),
        "far": 1 - metrics.precision_score(HAPPENED, alert),
        "hss": metrics.cohen_kappa_score(HAPPENED, alert),
        "cqvss95": 1
        - metrics.mean_pinball_loss(OBSERVED, ROWS["quantile_95"], alpha=0.95)
        / metrics.mean_pinball_loss(OBSERVED, 1 + SIGNAL, alpha=0.95),
        "passed95": (ROWS["quantile_95"] < OBSERVED).mean(),
        "event_rmse": metrics.root_mean_squared_error(OBSERVED[HAPPENED], mean[HAPPENED]),
        "nse": metrics.r2_score(OBSERVED, mean),
        "kge": 1 - np.linalg.norm(np.subtract(parts, 1)),
    }
    assert {name: SKILL.overall[name].value for name in expected} == pytest.approx(expected)
    assert SKILL.event.roc_area == pytest.approx(metrics.roc_auc_score(HAPPENED, CHANCE))
    assert SKILL.kind == "simulation"


def test_the_brier_score_is_the_sum_of_its_parts():
    event = skill_of(ROWS.assign(event_chance=np.minimum(CHANCE // 0.1, 9) / 10 + 0.05)).event
    assert event.resolution > 0.01
    assert event.brier == pytest.approx(event.reliability - event.resolution + event.uncertainty)


def test_a_baseline_is_compared_on_the_cases_that_it_has():
    raw, shared = SKILL.baselines["raw/1"], ROWS[100:]
    assert raw.n == DAYS - 100
    assert raw.model_against_it["crpss"].value == pytest.approx(
        1 - shared["crps"].sum() / shared["crps_of_raw/1"].sum()
    )
    brier = np.mean(((RAW[100:] > 4).mean(axis=1) - HAPPENED[100:]) ** 2)
    assert raw.own["bss"].value == pytest.approx(1 - brier / np.mean((0.1 - HAPPENED[100:]) ** 2))
    assert SKILL.baselines["linear"].own["crps"].value == pytest.approx(
        np.abs(OBSERVED - 1 - SIGNAL).mean()
    )


def test_value_is_one_for_perfection_and_zero_for_the_base_rate():
    for chance, worth in ((1.0 * HAPPENED, 1), (0.1, 0)):
        values = skill_of(ROWS.assign(event_chance=chance)).event.economic_value
        assert [each.of_chance for each in values] == pytest.approx([worth] * len(values))


def test_tolerance_matches_alerts_that_are_days_off():
    event, alert = np.zeros((2, DAYS))
    event[[10, 50]], alert[[12, 300]] = 1, 1
    found = skill_of(ROWS.assign(event=event, alert=alert)).event.with_tolerance
    assert [(each.days, each.pod, each.far) for each in found] == [
        (1, 0, 1),
        (2, 0.5, 0.5),
        (3, 0.5, 0.5),
    ]


def test_a_short_daily_test_resamples_months():
    assert (SKILL.interval_method, SKILL.verdict) == ("month_bootstrap", "skilful")
    assert skill_of(ROWS[:200]).verdict == "unproven"


def test_a_mostly_dry_climatology_gives_a_third_to_each_tercile():
    def with_dry_years(count):
        return Members(np.r_[np.zeros(count), np.arange(1.0, 31 - count)][None], np.zeros(1)).table

    usual = terciles(with_dry_years(26), with_dry_years(26))
    assert [usual[name][0] for name in ("below", "near", "above")] == pytest.approx([1 / 3] * 3)
    assert terciles(with_dry_years(5), with_dry_years(26))["above"][0] > 0.8


def test_cases_score_alike_in_a_batch_and_alone():
    def made(members, rival):
        rng = np.random.default_rng(members)
        own, past = (Members(rng.gamma(2, size=(3, n)), np.zeros(3)) for n in (members, 20))
        return Trial(own, rng.gamma(2, size=3), past, past, None, {rival: past})

    trials = [made(5, "a"), made(9, "a"), made(7, "b")]
    together = list(batches(trials, 3))
    assert [len(each.observed) for each in together] == [6, 3]
    pd.testing.assert_frame_equal(
        *(
            pd.concat([pd.DataFrame(case_figures(each, [0.9])) for each in some], ignore_index=True)
            for some in (together, trials)
        )
    )
