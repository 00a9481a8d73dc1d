"""scikit-learn estimators. None of them scales columns."""

from headwater.estimators.gtv import GraphTotalVariation, GraphTotalVariationCV
from headwater.estimators.quantile import CensoredQuantileRegressor

__all__ = ["CensoredQuantileRegressor", "GraphTotalVariation", "GraphTotalVariationCV"]
