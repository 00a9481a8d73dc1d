"""Censored quantile regression of daily rain, calibrated on held-out training days."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from pydantic import Field
from scipy.special import ndtri

from headwater.arrays import Floats
from headwater.cases.inputs import Occasion
from headwater.daily.scaling import Sample
from headwater.distribution import LEVELS, Distribution, mean_of_quantiles
from headwater.ensembles.moments import mean_of
from headwater.errors import InputError
from headwater.methods.base import Slopes
from headwater.methods.daily.base import DailyFit, Outcome, Shared, of_members
from headwater.methods.daily.baselines import Correction, Line, mean_line
from headwater.methods.daily.reduction import Reducing, Trial, on_columns
from headwater.methods.daily.tables import Calibration, as_quantiles, pool, tabulate
from headwater.packing import stored
from headwater.solvers.quantile import CensoredFit, fit_censored, pinball

_ALWAYS_FITTED = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 0.975, 0.99)
_TRIAL_LEVELS = np.array([0.5, 0.75, 0.9])  # the amount of reduction is judged on these
_SMOOTHING = 1.0  # across levels, in normal scores
_MAPPED_LEVEL = 0.95  # whose slopes are the model's coefficients


@stored("rain_regression")
@dataclass(frozen=True)
class Regression:
    lines: CensoredFit  # on the columns
    power: float
    light_rain: float  # the median of the wet training days

    def tables(self, sample: Sample) -> Floats:
        """Rows x members x levels."""
        x = sample.members
        present = np.isfinite(x).all(axis=2)
        tables = np.full((*present.shape, len(LEVELS)), np.nan)
        tables[present] = tabulate(self.lines, x[present], self.power, self.light_rain)
        return tables

    def slopes(self) -> Floats:
        """Of the mapped quantile on an average day, in the target's units."""
        line = self.lines.coefficients[np.searchsorted(self.lines.levels, _MAPPED_LEVEL - 1e-9)]
        return np.asarray(line[1:] * max(line[0], 0) ** (1 / self.power - 1) / self.power)


@stored("censored_site")
@dataclass(frozen=True)
class Site:
    regression: Regression
    calibration: Calibration
    trials: list[Trial]
    line: Line
    correction: Correction | None


class CensoredQuantile(Reducing):
    """Three-step censored quantile regression. It is what `auto` means for daily rain."""

    kind: Literal["censored_quantile"] = "censored_quantile"
    power: float | None = Field(None, ge=0.2, le=1)
    """Regress this power of the rain, and of an ensemble's. Left out, that of the target's
    `transform`, or 0.5. The paper has 1."""
    smooth: bool = True
    """Let neighbouring levels steady each other's coefficients."""
    calibrate: bool = True
    """Correct the level and the width of the distribution by its held-out errors."""

    @property
    def exponent(self) -> float:
        return self.power or 0.5

    def with_power(self, power: float) -> Self:
        if self.power:
            raise InputError("Give the method's power or the target's transform.", field="method")
        return self.model_copy(update={"power": power})

    def fit_target(self, sample: Sample, y: Floats, shared: Shared) -> tuple[Site, Distribution]:
        power = self.exponent

        def loss(x: Floats, y: Floats, test_x: Floats, test_y: Floats) -> float:
            quantiles = fit_censored(x, y, _TRIAL_LEVELS).quantiles(test_x)
            return float(pinball(test_y, quantiles, _TRIAL_LEVELS).mean(axis=1).sum())

        choice = self.choose(sample, y**power, shared, loss)
        held_out = np.full((len(y), len(LEVELS)), np.nan)
        for training, test, projections in choice.folds:
            regression = self._regress(projections, sample.x[training], y[training])
            held_out[test] = pool(regression.tables(sample.take(test)))
        calibration = Calibration.fit(held_out, y) if self.calibrate else Calibration()
        x, known = sample.x[np.isfinite(y)], y[np.isfinite(y)]
        site = Site(
            self._regress(choice.projections, x, known),
            calibration,
            choice.trials,
            Line(mean_line(choice.projections, x, known), []),
            None if sample.rain is None else Correction.fit(sample.rain, y),
        )
        return site, as_quantiles(calibration.of(held_out))

    def _regress(self, projections: list[Floats], x: Floats, y: Floats) -> Regression:
        levels = np.union1d(_ALWAYS_FITTED, self.quantiles)
        fits = [fit_censored(x @ each, y**self.exponent, levels) for each in projections]
        pairs = list(zip(fits, projections, strict=True))
        lines = np.array([on_columns(fit.coefficients, each) for fit, each in pairs])
        wet = np.mean([on_columns(fit.wet, each) for fit, each in pairs], axis=0)
        by_each = np.array([fit.regressed for fit in fits])
        regressed = by_each.sum(axis=0) > 0
        # A level that only some could regress is the mean of those.
        counted = (by_each | ~regressed)[..., None]
        lines = (lines * counted).sum(axis=0) / counted.sum(axis=0)
        if self.smooth:
            lines[regressed] = _smoother(levels[regressed]) @ lines[regressed]
        light_rain = float(np.median(y[y > 0])) if y.any() else 0.0
        return Regression(CensoredFit(levels, lines, wet, regressed), self.exponent, light_rain)

    def falls_back(self, site: Site) -> bool:
        lines = site.regression.lines
        return not lines.regressed[lines.levels >= _MAPPED_LEVEL].all()

    def forecast(self, site: Site, sample: Sample) -> Outcome:
        tables = site.regression.tables(sample)
        baselines, figures = {"linear": of_members(site.line.members(sample))}, {}
        if site.correction and sample.rain is not None:
            baselines["raw_ensemble"] = of_members(sample.rain)
            baselines["corrected_ensemble"] = site.correction.of(sample.rain)
            figures["spread_of_raw_ensemble"] = _spread(sample.rain)
        if tables.shape[1] > 1:
            figures["spread_of_members"] = _spread(mean_of_quantiles(tables))
            figures["members"] = np.isfinite(tables[..., 0]).sum(axis=1) * 1.0
        return Outcome(as_quantiles(site.calibration.of(pool(tables))), baselines, figures)

    def slopes(self, fit: DailyFit, occasion: Occasion | None = None) -> Slopes | None:
        if occasion:
            raise InputError("A daily model's forecast is not a sum of contributions.")
        values = np.full(fit.scaling.used.shape, np.nan)
        for row, columns, site in zip(values, fit.scaling.used, fit.sites, strict=True):
            if site is not None:
                row[columns] = site.regression.slopes()[: columns.sum()]
        return Slopes(fit.columns, values, None) if np.isfinite(values).any() else None


def _spread(members: Floats) -> Floats:
    return np.sqrt(mean_of((members - mean_of(members, axis=1)[:, None]) ** 2, axis=1))


def _smoother(levels: Floats) -> Floats:
    """Weights that replace each level's coefficients by a local straight line, in the normal score,
    through its neighbours'. An extreme level rests on a few days, and so counts for little."""
    scores = ndtri(levels)
    if len(levels) < 3:
        return np.eye(len(levels))
    precision = np.exp(-(scores**2)) / (levels * (1 - levels)) * np.gradient(scores)
    rows = []
    for score in scores:
        root = np.sqrt(precision * np.exp(-(((scores - score) / _SMOOTHING) ** 2) / 2))
        rows.append(np.linalg.pinv(np.c_[root, root * (scores - score)])[0] * root)
    return np.array(rows)
