"""Diagnostics that test what is left in the errors of a seasonal hindcast."""

import numpy as np
import pandas as pd

from headwater.arrays import Floats
from headwater.cases.pipeline import SeasonPipeline
from headwater.cases.trend import Trend, time_of
from headwater.errors import InputError
from headwater.limits import MIN_TRAINING_YEARS
from headwater.solvers.graph import unit_columns
from headwater.spec.timing import Case
from headwater.studies.subject import Subject
from headwater.validation.splits import Split
from headwater.verification.intervals import FALSE_DISCOVERY_RATE


def _errors(subject: Subject) -> Floats:
    if subject.pipeline.spec.timing.kind != "season":
        raise InputError("This diagnostic is for models with season timing.")
    errors = (subject.hindcast["observed"] - subject.hindcast["mean"]).to_numpy()
    if len(errors) < MIN_TRAINING_YEARS or not errors.std() > 0:
        raise InputError(
            f"This needs {MIN_TRAINING_YEARS} scored years whose errors differ, and "
            f"{subject.location} has {len(errors)} years."
        )
    return np.asarray(errors)


def residuals(subject: Subject) -> pd.DataFrame:
    """Observed less forecast, with where each would fall if they were normal."""
    from scipy.special import ndtri

    errors = _errors(subject)
    expected = errors.mean() + errors.std(ddof=1) * ndtri(
        (errors.argsort().argsort() + 0.5) / len(errors)
    )
    return subject.hindcast[["water_year"]].assign(residual=errors, normal_quantile=expected)


def residual_tests(subject: Subject) -> pd.DataFrame:
    """Shapiro-Wilk for normality; autocorrelation by lag, with Ljung-Box up to that lag."""
    from scipy.stats import chi2, shapiro

    errors, years = _errors(subject), subject.hindcast["water_year"].to_numpy()
    n, series = len(errors), np.zeros(years.max() - years.min() + 1)
    series[years - years.min()] = errors - errors.mean()  # a year that was not scored adds nothing
    lags = np.arange(1, min(10, n // 3) + 1)
    correlation = np.array([series[lag:] @ series[:-lag] for lag in lags]) / (series @ series)
    together = chi2.sf(n * (n + 2) * np.cumsum(correlation**2 / (n - lags)), lags)
    table = [("normality", np.nan, *shapiro(errors))]
    table += [("autocorrelation", *each) for each in zip(lags, correlation, together, strict=True)]
    return pd.DataFrame(table, columns=["test", "lag", "statistic", "p_value"]).assign(n=n)


def residual_correlation(subject: Subject) -> pd.DataFrame:
    """What the predictors still say about the hindcast's errors, with false-discovery control."""
    from scipy.stats import false_discovery_control, t

    pipeline, errors = subject.pipeline, _errors(subject)
    if not isinstance(pipeline, SeasonPipeline) or not pipeline.inputs.predictors:
        raise InputError("The model has no predictors to correlate with.")
    cases = [
        Case(*dates)
        for dates in subject.hindcast[["issue_date", "target_start", "target_end"]].to_numpy()
    ]
    design, x = pipeline.training(Split(cases, [])).design
    whole = np.flatnonzero(np.isfinite(x).all(axis=0))
    errors = (
        errors - Trend.fit(time_of(cases), errors[:, None], sloped=True).at(time_of(cases))[:, 0]
    )
    correlation = np.clip(
        unit_columns(errors[:, None])[:, 0] @ unit_columns(x[:, whole]), -1 + 1e-12, 1 - 1e-12
    )
    freedom = len(errors) - 3  # one more than usual, for the trend
    p_values = 2 * t.sf(np.abs(correlation) * np.sqrt(freedom / (1 - correlation**2)), freedom)
    q_values = false_discovery_control(p_values)
    return (
        design.columns.take(whole)
        .table()
        .assign(
            correlation=correlation,
            p_value=p_values,
            q_value=q_values,
            significant=q_values <= FALSE_DISCOVERY_RATE,
        )
    )
