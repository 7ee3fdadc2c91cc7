"""The models, a folder each. This is the one list of them."""

from aorsf._models.boosting.model import GradientBoosting
from aorsf._models.cart.model import DecisionTree
from aorsf._models.causal.model import CausalForest
from aorsf._models.forest.model import RandomForest
from aorsf._models.iterative.model import IterativeForest
from aorsf._models.oblique.model import ObliqueForest

AnyModel = (
    ObliqueForest | RandomForest | IterativeForest | DecisionTree | GradientBoosting | CausalForest
)
