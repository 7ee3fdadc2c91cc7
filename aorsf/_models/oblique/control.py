"""Controls: how an oblique forest finds its linear combinations."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from aorsf._base.outcomes import OUTCOMES, OutcomeKind
from aorsf._runtime.arguments import choice, flag, number, public, whole_number

Method = str | Callable[..., Any]


@dataclass(frozen=True)
class Control:
    """The result of `orsf_control`, for the `control` argument of `orsf`."""

    tree_type: str
    method: Method
    scale_x: bool
    ties: str
    net_mix: float
    target_df: int | None
    max_iter: int
    epsilon: float

    @property
    def kind(self) -> OutcomeKind:
        return OUTCOMES[self.tree_type]

    @property
    def has_p_values(self) -> bool:
        return self.method in ("glm", "adaptive")

    @property
    def description(self) -> str:
        if callable(self.method):
            return "Custom user function"
        if self.method == "adaptive":
            return f"Adaptive {self.kind.regression.name} regression"
        if self.method == "random":
            return "Random coefficients"
        kind = "Penalized " if self.method == "net" else "Accelerated " * (self.max_iter == 1)
        return f"{kind}{self.kind.regression.name} regression"


@public
def orsf_control(
    tree_type: str,
    method: Method = "glm",
    scale_x: bool = True,
    ties: str = "efron",
    net_mix: float = 0.5,
    target_df: int | None = None,
    max_iter: int = 20,
    epsilon: float = 1e-9,
) -> Control:
    """Choose how a forest finds the linear combination at each node.

    Parameters
    ----------
    tree_type : {"survival", "classification", "regression"}
        The kind of forest, which overrides what the outcome suggests.
    method : {"glm", "adaptive", "net", "random"} or callable
        ``"glm"`` is Cox, logistic or linear regression. ``"adaptive"``, the most accurate, lets a
        cut of one column compete with a shrunken and a sparse regression, and has its own defaults
        for `orsf`'s settings. ``"net"`` adds an elastic-net penalty, and ``"random"`` draws
        coefficients from U(0, 1). A function ``f(x_node, y_node, w_node)`` returns one coefficient
        for each column of ``x_node``, where a factor is one column of its levels' scores, and a
        number with gaps can have a second column. ``y_node`` has a time and a status column for
        survival. Otherwise it is a vector: the outcome, or 1 for the node's target class and 0
        for the rest. A function is called on one thread, tree by tree.
    scale_x : bool
        Whether the penalty, the random draws and a function see standardised columns.
        It makes no difference to ``"glm"`` or ``"adaptive"``.
    ties : {"efron", "breslow"}
        How Cox regression treats tied event times.
    net_mix : float
        The lasso's share of the penalty: 0 is ridge and 1 is lasso.
    target_df : int, optional
        ``"net"`` relaxes its penalty until this many coefficients are nonzero. Default `mtry`.
    max_iter : int
        The most Newton steps. One step is the fast default of `orsf`.
    epsilon : float
        ``"glm"`` stops when the log likelihood changes by less than this share.

    Returns
    -------
    Control

    Examples
    --------
    >>> from aorsf import orsf, orsf_control, penguins
    >>> control = orsf_control("regression", method="net", target_df=2)
    >>> orsf(penguins, "body_mass_g ~ .", control=control, n_tree=10).control.description
    'Penalized Linear regression'
    """
    if not callable(method):
        choice("method", method, ("glm", "adaptive", "net", "random"), " or a function")
    return Control(
        tree_type=choice(
            "tree_type", tree_type, [k.name for k in OUTCOMES.values() if not k.is_ratio]
        ),
        method=method,
        scale_x=flag("scale_x", scale_x),
        ties=choice("ties", ties, ("efron", "breslow")),
        net_mix=number("net_mix", net_mix, 0, 1),
        target_df=None if target_df is None else whole_number("target_df", target_df, 1),
        max_iter=whole_number("max_iter", max_iter, 1),
        epsilon=number("epsilon", epsilon, 0, above=True),
    )


@public
def orsf_control_survival(
    method: Method = "glm",
    scale_x: bool = True,
    ties: str = "efron",
    net_mix: float = 0.5,
    target_df: int | None = None,
    max_iter: int = 20,
    epsilon: float = 1e-9,
) -> Control:
    """Make a control for a survival forest.

    Parameters
    ----------
    method : {"glm", "adaptive", "net", "random"} or callable
        How each node finds its linear combination. ``"glm"`` is Cox regression, and
        `orsf_control` describes the others.
    scale_x : bool
        Whether the penalty, the random draws and a function see standardised columns.
    ties : {"efron", "breslow"}
        How Cox regression treats tied event times.
    net_mix : float
        For ``"net"``, the lasso's share of the penalty: 0 is ridge and 1 is lasso.
    target_df : int, optional
        For ``"net"``, how many coefficients may be nonzero. Default `mtry`.
    max_iter : int
        The most Newton steps.
    epsilon : float
        ``"glm"`` stops when the log likelihood changes by less than this share.

    Returns
    -------
    Control

    Examples
    --------
    >>> from aorsf import orsf_control_survival
    >>> orsf_control_survival(ties="breslow", max_iter=1).description
    'Accelerated Cox regression'
    """
    return orsf_control("survival", method, scale_x, ties, net_mix, target_df, max_iter, epsilon)


@public
def orsf_control_classification(
    method: Method = "glm",
    scale_x: bool = True,
    net_mix: float = 0.5,
    target_df: int | None = None,
    max_iter: int = 20,
    epsilon: float = 1e-9,
) -> Control:
    """Make a control for a classification forest.

    Parameters
    ----------
    method : {"glm", "adaptive", "net", "random"} or callable
        How each node finds its linear combination. ``"glm"`` is logistic regression, and
        `orsf_control` describes the others.
    scale_x : bool
        Whether the penalty, the random draws and a function see standardised columns.
    net_mix : float
        For ``"net"``, the lasso's share of the penalty: 0 is ridge and 1 is lasso.
    target_df : int, optional
        For ``"net"``, how many coefficients may be nonzero. Default `mtry`.
    max_iter : int
        The most Newton steps.
    epsilon : float
        ``"glm"`` stops when the log likelihood changes by less than this share.

    Returns
    -------
    Control

    Examples
    --------
    >>> from aorsf import orsf_control_classification
    >>> orsf_control_classification().description
    'Logistic regression'
    """
    return orsf_control(
        "classification", method, scale_x, "efron", net_mix, target_df, max_iter, epsilon
    )


@public
def orsf_control_regression(
    method: Method = "glm",
    scale_x: bool = True,
    net_mix: float = 0.5,
    target_df: int | None = None,
    max_iter: int = 20,
    epsilon: float = 1e-9,
) -> Control:
    """Make a control for a regression forest.

    Parameters
    ----------
    method : {"glm", "adaptive", "net", "random"} or callable
        How each node finds its linear combination. ``"glm"`` is linear regression, and
        `orsf_control` describes the others.
    scale_x : bool
        Whether the penalty, the random draws and a function see standardised columns.
    net_mix : float
        For ``"net"``, the lasso's share of the penalty: 0 is ridge and 1 is lasso.
    target_df : int, optional
        For ``"net"``, how many coefficients may be nonzero. Default `mtry`.
    max_iter : int
        The most Newton steps.
    epsilon : float
        ``"glm"`` stops when the log likelihood changes by less than this share.

    Returns
    -------
    Control

    Examples
    --------
    >>> from aorsf import orsf_control_regression
    >>> orsf_control_regression(method="random").description
    'Random coefficients'
    """
    return orsf_control(
        "regression", method, scale_x, "efron", net_mix, target_df, max_iter, epsilon
    )
