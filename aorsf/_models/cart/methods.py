"""What differs between rpart's methods: the split rule, a node's figures and a row's loss."""

from dataclasses import replace

import numpy as np

from aorsf._base.response import cheapest_class
from aorsf._core.axis.likelihoods import find_tilted_split, scan_information, scan_rates
from aorsf._core.axis.split import find_axis_split
from aorsf._core.axis.surrogates import SurrogateNode
from aorsf._core.jit import Floats
from aorsf._design import Classes, Numeric, Survival, Training
from aorsf._models.cart.parms import Parms
from aorsf._models.cart.tree import Nodes, branch_totals, parents

_MOST_INTERVALS = 1000


class Method:
    """`rows` count along the training rows, and `leaves` or `reached` has each one's node."""

    width = 1  # Of a node's value.
    is_rate = False
    baseline: Floats | None = None  # Survival; see `Link`.

    def __init__(self, training: Training) -> None:
        self.weights = training.weights
        self.searched = training  # With the outcome as the split search reads it.

    def set_rule(self, node: SurrogateNode, order: np.ndarray) -> None:
        """Adapt a workspace, whose sample has the rows in this order."""

    def described(self, nodes: Nodes, rows: np.ndarray, leaves: np.ndarray) -> Nodes:
        """Fill in the value, the risk and any counts of nodes that have their weights."""
        raise NotImplementedError

    def residuals(self, nodes: Nodes, rows: np.ndarray, reached: np.ndarray) -> Floats:
        raise NotImplementedError

    def losses(self, nodes: Nodes, rows: np.ndarray, reached: np.ndarray) -> Floats:
        """Give what cross-validation charges each row."""
        raise NotImplementedError

    def _totals(self, nodes: Nodes, rows: np.ndarray, leaves: np.ndarray, each: Floats) -> Floats:
        own = np.bincount(leaves, self.weights[rows] * each, len(nodes.child))
        return branch_totals(nodes.child, own)


def _tilt(node: SurrogateNode, factors: Floats) -> None:
    mimic = node.surrogates
    mimic.update(is_tilted=True, tilt=factors)
    mimic.find_tilted, mimic.find_primary = find_axis_split, find_tilted_split


class Anova(Method):
    def __init__(self, training: Training, outcome: Numeric) -> None:
        super().__init__(training)
        self.y = outcome.values

    def described(self, nodes: Nodes, rows: np.ndarray, leaves: np.ndarray) -> Nodes:
        n, origin, parent = len(nodes.child), self.y[rows[0]], parents(nodes.child)[1:]
        excess = self._totals(nodes, rows, leaves, self.y[rows] - origin) / nodes.weight
        nodes = replace(nodes, value=origin + excess[:, None])
        within = np.bincount(leaves, self.weights[rows] * self.losses(nodes, rows, leaves), n)
        between = np.bincount(parent, nodes.weight[1:] * (excess[1:] - excess[parent]) ** 2, n)
        return replace(nodes, risk=branch_totals(nodes.child, within + between))

    def losses(self, nodes: Nodes, rows: np.ndarray, reached: np.ndarray) -> Floats:
        return self.residuals(nodes, rows, reached) ** 2

    def residuals(self, nodes: Nodes, rows: np.ndarray, reached: np.ndarray) -> Floats:
        return self.y[rows] - nodes.value[reached, 0]


class Classification(Method):
    """A prior reweights the classes. Losses reweight them again, for the split search alone."""

    def __init__(self, training: Training, outcome: Classes, parms: Parms) -> None:
        super().__init__(training)
        self.codes, self.parms, self.width = outcome.codes, parms, len(outcome.levels)
        self.shares = np.bincount(self.codes, self.weights, self.width) / self.weights.sum()
        self.boost = np.ones(self.width)
        if parms.prior is not None:
            self.boost = parms.prior / np.where(self.shares > 0, self.shares, np.inf)

    def set_rule(self, node: SurrogateNode, order: np.ndarray) -> None:
        loss = self.parms.loss
        if self.parms.split == "information":
            node.axis.update(scan_cuts=scan_information, uses_entropy=True, gain_scale=1.0)
        if loss is not None or self.parms.prior is not None:
            altered = self.boost * (1.0 if loss is None else loss.sum(axis=1))
            _tilt(node, (altered / (altered @ self.shares))[self.codes[order]])
            # The kernel's risk counts mistakes, and none costs more than this.
            dearest = self.boost * (1.0 if loss is None else loss.max(axis=1))
            node.surrogates.least_risk /= dearest.max()

    def described(self, nodes: Nodes, rows: np.ndarray, leaves: np.ndarray) -> Nodes:
        n, loss = len(nodes.child), self.parms.loss
        cells = np.bincount(
            leaves * self.width + self.codes[rows], self.weights[rows], n * self.width
        )
        counts = branch_totals(nodes.child, cells.reshape(n, self.width))
        boosted = counts * self.boost
        total = nodes.weight if self.parms.prior is None else boosted.sum(axis=1)
        risk = np.sort(boosted)[:, :-1].sum(axis=1) if loss is None else (boosted @ loss).min(1)
        return replace(nodes, value=boosted / total[:, None], risk=risk, counts=counts)

    def losses(self, nodes: Nodes, rows: np.ndarray, reached: np.ndarray) -> Floats:
        return self.boost[self.codes[rows]] * self.residuals(nodes, rows, reached)

    def residuals(self, nodes: Nodes, rows: np.ndarray, reached: np.ndarray) -> Floats:
        return self._costs(self.codes[rows], cheapest_class(nodes.value, self.parms.loss)[reached])

    def _costs(self, row: np.ndarray, column: np.ndarray) -> Floats:
        return 1.0 * (row != column) if self.parms.loss is None else self.parms.loss[row, column]


def _x_log_y(x: Floats, y: Floats) -> Floats:
    with np.errstate(divide="ignore"):  # An event at a rate of 0 has infinite deviance.
        return x * np.log(np.where(x > 0, y, 1.0))


class Poisson(Method):
    """A node's rate is its posterior mean, under a gamma prior whose mean is the root's rate."""

    is_rate = True

    def __init__(self, training: Training, events: Floats, time: Floats, shrink: float) -> None:
        super().__init__(training)
        with np.errstate(over="ignore"):
            self.exposure = time * (1.0 if training.offset is None else np.exp(training.offset))
        if not ((self.exposure > 1e-100) & (self.exposure < 1e100)).all():
            raise ValueError(
                "An exposure is 0 or too large. Write offset(log(time)), with the log."
            )
        self.events, self.prior_events = events, max(shrink, 1e-50) ** -2 if shrink else 0.0
        self.searched = replace(training, outcome=Numeric(events / self.exposure))

    def set_rule(self, node: SurrogateNode, order: np.ndarray) -> None:
        node.axis.scan_cuts, node.surrogates.least_risk = scan_rates, -np.inf
        _tilt(node, self.exposure[order])

    def described(self, nodes: Nodes, rows: np.ndarray, leaves: np.ndarray) -> Nodes:
        own_events, own_exposure = self.events[rows], self.exposure[rows]
        events, exposure, saturated = (
            self._totals(nodes, rows, leaves, each)
            for each in (own_events, own_exposure, _x_log_y(own_events, own_events / own_exposure))
        )
        rate = np.zeros(len(events))
        if events[0] > 0:  # A fold may hold every event.
            prior_exposure = self.prior_events * exposure[0] / events[0]
            rate = (events + self.prior_events) / (exposure + prior_exposure)
        risk = 2 * (saturated - _x_log_y(events, rate) - events + rate * exposure)
        return replace(nodes, value=rate[:, None], risk=np.maximum(risk, 0), counts=events[:, None])

    def losses(self, nodes: Nodes, rows: np.ndarray, reached: np.ndarray) -> Floats:
        events, expected = self.events[rows], nodes.value[reached, 0] * self.exposure[rows]
        return 2 * (_x_log_y(events, events) - _x_log_y(events, expected) - events + expected)

    def residuals(self, nodes: Nodes, rows: np.ndarray, reached: np.ndarray) -> Floats:
        return self.events[rows] - nodes.value[reached, 0] * self.exposure[rows]


def _hazard_curve(outcome: Survival, event_times: Floats) -> tuple[Floats, Floats]:
    """Give the knots and heights of a cumulative hazard that is linear between event times."""
    time, ends = outcome.time, event_times
    if len(ends) > _MOST_INTERVALS:
        ends = np.quantile(ends, np.arange(_MOST_INTERVALS + 1) / _MOST_INTERVALS)
    knots = np.concatenate([[0.0], ends[:-1], [time.max()]])
    interval, lengths = np.searchsorted(knots, time) - 1, np.diff(knots)
    n_beyond = len(time) - np.bincount(interval, minlength=len(lengths)).cumsum()
    at_risk = lengths * n_beyond + np.bincount(interval, time - knots[interval], len(lengths))
    deaths = np.bincount(interval, outcome.status, len(lengths))
    return knots, np.append(0.0, np.cumsum(deaths / at_risk * lengths))


def _exponential(training: Training, outcome: Survival, shrink: float) -> Poisson:
    """Rescale time so that the whole sample has a constant hazard of 1."""
    if n_instant := np.count_nonzero(outcome.time == 0):
        raise ValueError(
            f"A survival tree needs times above 0, but {outcome.name} has {n_instant} of 0."
        )
    event_times = np.unique(outcome.time[outcome.status > 0])
    curve = _hazard_curve(outcome, event_times)
    method = Poisson(training, 1.0 * outcome.status, np.interp(outcome.time, *curve), shrink)
    method.baseline = np.append(0.0, np.interp(event_times, *curve))
    return method


def choose_method(training: Training, parms: Parms) -> Method:
    outcome = training.outcome
    if isinstance(outcome, Classes):
        return Classification(training, outcome, parms)
    if parms.shrink is None:
        assert isinstance(outcome, Numeric)
        return Anova(training, outcome)
    if isinstance(outcome, Survival):
        return _exponential(training, outcome, parms.shrink)
    if outcome.values.min() < 0:
        raise ValueError(f'method="poisson" needs counts, but {outcome.name} has negative values.')
    return Poisson(training, outcome.values, np.ones(len(outcome.values)), parms.shrink)
