"""The daily methods that a spec can name."""

from headwater.methods.daily.baselines import (
    CorrectedMembers,
    DailyClimatology,
    LeastSquares,
    RawMembers,
)
from headwater.methods.daily.censored import CensoredQuantile

DailyMethods = CensoredQuantile | LeastSquares | RawMembers | CorrectedMembers | DailyClimatology
