"""The multilayer perceptron, trained by backpropagation."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin

from replicate.errors import ReplicateError
from replicate.kernels import descent
from replicate.kernels.backprop import Data, losses, make_network, outputs
from replicate.kernels.blocks import to_blocks
from replicate.kernels.compiled import Floats
from replicate.kernels.elementary import LINEAR, LOGISTIC, TANH
from replicate.kernels.online import train_online
from replicate.models import checks, starts

_FUNCTIONS = {"linear": LINEAR, "tanh": TANH, "logistic": LOGISTIC}
_STARTS = {"uniform": starts.uniform, "nguyen-widrow": starts.nguyen_widrow}


class NetworkLoss:
    """A network's loss on fixed rows, as a function of its weights.

    Call it on a matrix of ``k`` weight vectors, each ``n_weights`` long, for ``k`` losses. It keeps
    its working memory between calls, so give each thread its own.
    """

    def __init__(
        self, sizes: tuple[int, ...], functions: tuple[int, ...], X: Floats, y: Floats, scale: float
    ) -> None:
        self.sizes, self.functions = sizes, functions
        self.data = Data(to_blocks(X), to_blocks(y), len(X), scale)
        self.network = make_network(sizes, functions)
        self.n_weights = int(self.network.first_weight[-1])

    def __call__(self, population: ArrayLike) -> Floats:
        population = np.ascontiguousarray(population, dtype=float)
        if population.ndim != 2 or population.shape[1] != self.n_weights:
            raise ReplicateError(
                f"Expected rows of {self.n_weights} weights, not shape {population.shape}."
            )
        result = np.empty(len(population))
        losses(self.network, self.data, population, result)
        return result


class BackpropNetwork(MultiOutputMixin, RegressorMixin, BaseEstimator):
    r"""A feed-forward network of any depth, trained by gradient descent.

    .. math::

        a^{(l)} = f(W^{(l)} a^{(l-1)} + b^{(l)}), \qquad
        \Delta w_t = m \, \Delta w_{t-1} - (1 - m) \, \eta \, \nabla E

    The same data and seed give the same bits on every CPU.

    Parameters
    ----------
    hidden
        The number of units in each hidden layer.
    activation
        :math:`f` in the hidden layers: ``"tanh"`` or ``"logistic"``.
    output
        :math:`f` in the last layer: ``"linear"`` or ``"logistic"``.
    trainer
        ``"batch"`` takes one step an epoch. ``"online"`` takes one for each sample, in order, on
        half the squared error of that sample. ``"adaptive"`` is MATLAB's ``traingda`` (with
        momentum, ``traingdx``): the rate grows by 5% when the loss falls, and a step that raises
        it by over 4% is dropped, along with the momentum and 30% of the rate. ``"layerwise"``
        adjusts one layer at a time from the back, each at its own rate.
    loss
        :math:`E`: ``"mse"``, the mean over rows and outputs, or ``"half_sse"``, half the sum.
    rate, momentum
        :math:`\eta` and :math:`m`.
    epochs, goal
        Training stops after ``epochs``, or once the loss is at most ``goal`` or not finite.
    start
        ``"uniform"`` (within one over the square root of a layer's inputs), ``"nguyen-widrow"``,
        or a vector laid out like ``weights_``.
    inner_steps, keep_inner_steps
        Layerwise only: the steps on one layer in a row. If they are not kept, they only tune the
        rate; the layer is then put back and takes one real step.
    rise, fall
        Layerwise only. If the inner steps multiply the loss by more than ``rise``, the layer's rate
        is multiplied by 0.98; if by less than ``fall``, by 1.02.
    random_state
        Seeds the start.
    stall
        If above 0, training also stops once the loss has fallen by less than this share in 100
        epochs. The online trainer ignores it.
    patience
        How often the loss on held-out rows, if `fit` is given any, may fail to match its best.

    Attributes
    ----------
    weights_
        One vector: layer after layer, unit after unit, each unit's input weights and then its bias.
    loss_curve_
        The loss over all rows before training and after each epoch run. The last is that of
        ``weights_``.
    n_rate_changes_
        How often ``rise`` or ``fall`` changed a rate.
    n_passes_
        The cost, in passes over the rows that led to a step, kept or not: one an epoch, but for
        the layerwise trainer one for each step on each layer. The batch trainer takes as many
        steps with ``epochs=n_passes_``.
    diverged_
        Whether the loss or a weight stopped being finite. Every prediction is then NaN.

    Examples
    --------
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    >>> network = BackpropNetwork(hidden=(4,), trainer="adaptive", goal=1e-4, random_state=0)
    >>> (network.fit(X, y).predict(X) > 0.5).tolist()
    [False, True, True, False]
    """

    def __init__(
        self,
        hidden: Sequence[int] = (10,),
        activation: str = "tanh",
        output: str = "linear",
        trainer: str = "batch",
        loss: str = "mse",
        rate: float = 0.01,
        momentum: float = 0.0,
        epochs: int = 1000,
        goal: float = 0.0,
        start: str | ArrayLike = "uniform",
        inner_steps: int = 5,
        keep_inner_steps: bool = True,
        rise: float = 1.2,
        fall: float = 0.8,
        random_state: Any = None,
        stall: float = 0.0,
        patience: int = 6,
    ) -> None:
        self.hidden = hidden
        self.activation = activation
        self.output = output
        self.trainer = trainer
        self.loss = loss
        self.rate = rate
        self.momentum = momentum
        self.epochs = epochs
        self.goal = goal
        self.start = start
        self.inner_steps = inner_steps
        self.keep_inner_steps = keep_inner_steps
        self.rise = rise
        self.fall = fall
        self.random_state = random_state
        self.stall = stall
        self.patience = patience

    def fit(
        self, X: ArrayLike, y: ArrayLike, held_out: tuple[ArrayLike, ArrayLike] | None = None
    ) -> Self:
        """Train from the start. ``y`` is a vector, or has a column for each output.

        The adaptive trainer can stop early on ``held_out`` inputs and targets, as MATLAB does, and
        then keeps the weights that did best on them.
        """
        X, y = checks.training_data(self, X, y, multi_output=True)
        trainer = checks.one_of(
            "trainer", self.trainer, ("batch", "online", "adaptive", "layerwise")
        )
        rate = checks.positive("rate", self.rate)
        momentum = checks.number("momentum", self.momentum, 0, 1)
        goal = checks.number("goal", self.goal, 0)
        stall = checks.number("stall", self.stall, 0, 1)
        if held_out and trainer != "adaptive":
            raise ReplicateError("Only the adaptive trainer takes held_out rows.")
        curve = np.empty(checks.whole_number("epochs", self.epochs, 0) + 1)

        targets = y.reshape(len(y), -1)
        loss = self._loss(X, targets)
        weights = self._first_weights(loss)
        problem = (loss.network, loss.data, weights, curve)
        room = np.zeros((descent.ROOM, len(weights)))
        n_changes, passes_an_epoch = 0, 1
        if trainer == "batch":
            epochs = descent.train_batch(*problem, room, goal, stall, rate, momentum)
        elif trainer == "adaptive":
            watched = self.loss_function(*held_out) if held_out else loss
            if watched.sizes != loss.sizes:
                raise ReplicateError("held_out must have the same columns as X and y.")
            patience = checks.whole_number("patience", self.patience, 1) if held_out else 0
            epochs = descent.train_adaptive(
                *problem, room, goal, stall, rate, momentum, watched.data, patience
            )
        elif trainer == "online":
            epochs = train_online(*problem, X, targets, goal, rate, momentum)
        else:
            steps = checks.whole_number("inner_steps", self.inner_steps, 1)
            keep = bool(self.keep_inner_steps)
            rise, fall = checks.number("rise", self.rise, 1), checks.number("fall", self.fall, 0, 1)
            rates = np.full(len(loss.functions), rate)
            network = make_network(loss.sizes, loss.functions, len(loss.data.inputs))
            epochs, n_changes = descent.train_layerwise(
                network, *problem[1:], room, goal, stall, rates, momentum, steps, keep, rise, fall
            )
            passes_an_epoch = len(rates) * (steps if keep else steps + 1)

        self._layers, self._output_shape = (loss.sizes, loss.functions), y.shape[1:]
        self.weights_, self.loss_curve_ = weights, curve[: epochs + 1]
        self.n_rate_changes_, self.n_passes_ = n_changes, epochs * passes_an_epoch
        self.diverged_ = not (np.isfinite(curve[epochs]) and np.isfinite(weights).all())
        return self

    def predict(self, X: ArrayLike) -> Floats:
        """The outputs for each row, shaped like the training targets."""
        X = checks.prediction_data(self, X, "weights_")
        shape = (len(X), *self._output_shape)
        if self.diverged_:
            return np.full(shape, np.nan)
        network = make_network(*self._layers)
        weights = checks.finite_vector("weights_", self.weights_, network.first_weight[-1])
        return outputs(network, weights, X).reshape(shape)

    def loss_function(self, X: ArrayLike, y: ArrayLike) -> NetworkLoss:
        """This network's loss on these rows, for a search over weights. It needs no fit."""
        # The check records the columns on a model, which must not be this one.
        X, y = checks.training_data(BackpropNetwork(), X, y, multi_output=True)
        return self._loss(X, y.reshape(len(y), -1))

    def _loss(self, X: Floats, targets: Floats) -> NetworkLoss:
        counts = np.ravel(self.hidden).tolist()
        hidden = [checks.whole_number("each of hidden", count, 1) for count in counts]
        activation = checks.one_of("activation", self.activation, ("tanh", "logistic"))
        output = checks.one_of("output", self.output, ("linear", "logistic"))
        is_mean = checks.one_of("loss", self.loss, ("mse", "half_sse")) == "mse"
        sizes = (X.shape[1], *hidden, targets.shape[1])
        functions = (*[_FUNCTIONS[activation]] * len(hidden), _FUNCTIONS[output])
        return NetworkLoss(sizes, functions, X, targets, 1 / targets.size if is_mean else 0.5)

    def _first_weights(self, loss: NetworkLoss) -> Floats:
        if not isinstance(self.start, str):
            return checks.finite_vector("start", self.start, loss.n_weights).copy()
        draw = _STARTS[checks.one_of("start", self.start, _STARTS)]
        return draw(loss.sizes, loss.functions, np.random.default_rng(self.random_state))
