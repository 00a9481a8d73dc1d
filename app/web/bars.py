"""Where the marks of the pages' small bars go. They are drawn in percent of any width."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, timedelta


@dataclass(frozen=True)
class Scale:
    low: float
    high: float
    step: float

    def at(self, value: float) -> str:
        return self.length(self.low, value)

    def length(self, start: float, end: float) -> str:
        return f"{100 * (end - start) / (self.high - self.low):.2f}%"

    def anchor(self, value: float) -> str:
        """Which part of a label stands at the value, so that none runs off an end."""
        share = (value - self.low) / (self.high - self.low)
        return "start" if share < 0.12 else "end" if share > 0.88 else "middle"

    def ticks(self) -> list[tuple[float, str]]:
        """Each with its label."""
        steps = range(round(self.low / self.step), round(self.high / self.step) + 1)
        return [(n * self.step, f"{n * self.step:z,.10g}".replace("-", "−")) for n in steps]


def scale(values: Iterable[float | None]) -> Scale:
    """From one round number to another, holding all the values."""
    known = [value for value in values if value is not None] or [0]
    low, high = min(known), max(known)
    rough = (high - low or abs(high) or 1) / 4
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * each for each in (1, 2, 5, 10) if power * each >= rough)
    first = math.floor(low / step)
    return Scale(first * step, max(math.ceil(high / step), first + 1) * step, step)


def around_zero(estimates: Iterable[dict[str, float | None]]) -> Scale:
    return scale([0, *(value for each in estimates for value in each.values())])


def days(span: dict[str, str]) -> tuple[int, int]:
    """From the start of its first day to the end of its last."""
    first, last = date.fromisoformat(span["start"]), date.fromisoformat(span["end"])
    return first.toordinal(), (last + timedelta(1)).toordinal()


def timeline(span: dict[str, str]) -> Scale:
    return Scale(*days(span), step=1)
