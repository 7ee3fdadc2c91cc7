"""The forests and boosting as scikit-learn estimators."""

try:
    import sklearn  # noqa: F401
except ImportError as error:
    raise ImportError("aorsf.sklearn needs scikit-learn: pip install scikit-learn") from error

from aorsf.sklearn._models import (
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    GradientBoostingSurvival,
    ObliqueForestClassifier,
    ObliqueForestRegressor,
    ObliqueSurvivalForest,
    RandomForestClassifier,
    RandomForestRegressor,
    RandomSurvivalForest,
)
from aorsf.sklearn._outcomes import StepFunction

__all__ = [
    "GradientBoostingClassifier",
    "GradientBoostingRegressor",
    "GradientBoostingSurvival",
    "ObliqueForestClassifier",
    "ObliqueForestRegressor",
    "ObliqueSurvivalForest",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "RandomSurvivalForest",
    "StepFunction",
]
