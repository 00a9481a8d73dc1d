"""What counts as an event, and at what chance of it an alert goes out."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator
from scipy.special import expit, logit

from headwater.arrays import Floats
from headwater.solvers.quantile import logistic
from headwater.spec.base import Spec

Share = Annotated[float, Field(gt=0, lt=1)]
# The precisions of the intercept and the slope about a forecast that is already reliable.
_TRUST = np.array([4.0, 16.0])


class EventRule(Spec):
    """More than a `threshold`, or than a `quantile` of each location's training days."""

    threshold: float | None = Field(None, ge=0)
    """In the target's units."""
    quantile: Share | None = None
    """Of all training days, dry ones included. With neither option, 0.95."""

    @model_validator(mode="after")
    def _has_one(self) -> Self:
        if self.threshold is not None and self.quantile is not None:
            raise ValueError("give threshold or quantile, not both")
        return self

    def of(self, y: Floats) -> float:
        if self.threshold is not None:
            # Gauges report round amounts. One stored in single precision must not pass its own.
            return max(self.threshold, float(np.float32(self.threshold)))
        return float(np.quantile(y, self.quantile or 0.95))


class AlertRule(Spec):
    """With neither option, the chance that gives the best Heidke score on the training days."""

    cost_to_loss: Share | None = None
    """The cost of acting on an alert, as a share of the loss that acting prevents."""
    quantile: Share | None = None
    """Alert when this quantile of the forecast passes the threshold. The paper's rule is 0.95."""

    @model_validator(mode="after")
    def _has_one(self) -> Self:
        if self.cost_to_loss and self.quantile:
            raise ValueError("give cost_to_loss or quantile, not both")
        return self

    def level(self, chance: Floats, happened: Floats) -> float:
        """The chance above which to alert, from held-out chances and what followed them.

        A record holds few events, so the best level on the events themselves is mostly luck. They
        are replaced by a smooth curve of how often each chance came true.
        """
        if self.quantile:
            return 1 - self.quantile
        if not happened.any() or np.ptp(chance) == 0:  # nothing to learn a level from
            return self.cost_to_loss or 0.5
        chance, happened = np.sort(chance)[::-1], happened[np.argsort(chance)[::-1]]
        odds = logit(np.clip(chance, 0.002, 0.998))
        design = np.c_[np.ones(len(odds)), odds]
        intercept, slope = logistic(design, happened, np.array([0.0, 1.0]), _TRUST)
        if self.cost_to_loss:
            return float(expit((logit(self.cost_to_loss) - intercept) / max(slope, 1e-6)))
        hits = np.cumsum(expit(intercept + slope * odds))
        alerts, events = np.arange(1, len(hits) + 1), hits[-1]
        by_luck = alerts * events / len(hits)
        heidke = (hits - by_luck) / ((alerts + events) / 2 - by_luck)
        # An alert cannot part equal chances.
        last = int(np.where(np.diff(chance) < 0, heidke[:-1], -np.inf).argmax())
        return float(chance[last : last + 2].mean())
