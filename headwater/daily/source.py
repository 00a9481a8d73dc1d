"""What a daily model asks of a predictor, and how it knows rain. Building one reads no values."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from headwater.arrays import Bools, Days, Floats
from headwater.cases.predictors import Columns
from headwater.cases.view import Extract
from headwater.daily.runs import Runs
from headwater.data.units import kind_of


def could_be_depth(units: str | None) -> bool:
    return units is None or kind_of(units) in ("depth", "depth_rate")


def raised(values: Floats, power: float) -> Floats:
    return np.asarray(np.sign(values) * np.abs(values) ** power)


class Source(ABC):
    """One predictor. Its methods take the days on which cases start."""

    extract: Extract  # what a forecast reads
    runs: Runs | None = None
    estimates = False  # whether a missing value is filled in
    takes_all = False  # whether it reads several variables, unnamed, for the target's own days

    def __init__(self, number: int, dataset: str) -> None:
        self.number, self.field, self.dataset = number, f"predictors.{number}", dataset

    @abstractmethod
    def columns(self) -> Columns: ...

    @abstractmethod
    def offered(self) -> Bools:
        """Targets x columns: which columns each target may use."""

    @abstractmethod
    def kept(self) -> Bools:
        """The columns that bypass the reduction."""

    @abstractmethod
    def trains(self, starts: Days) -> Bools:
        """Whether the record has what a fit reads."""

    def forecasts(self, starts: Days) -> Bools:
        """Whether it has what a forecast reads."""
        return self.runs.leads(starts) >= 0 if self.runs else self.trains(starts)

    @property
    @abstractmethod
    def last_start(self) -> np.datetime64:
        """That of the case which reads the record's newest values."""

    @abstractmethod
    def values(self, starts: Days) -> Floats:
        """Cases x columns, as a fit reads them."""

    @abstractmethod
    def settled(self) -> list[dict[str, Any]]:
        """The options that were left to the data, for each predictor that then stands for this."""
