"""Three ways to train a network on the gradient over all its rows.

Each changes ``weights`` in place, writes the loss before training and after each epoch into
``curve``, and returns how many epochs it ran. ``room`` is ``ROOM`` vectors of zeros, each as long
as the weights.
"""

import math

from replicate.kernels.backprop import Data, Network, loss_and_gradient, partial_pass
from replicate.kernels.compiled import OutMatrix, OutVector, Vector, inlined, kernel

ROOM = 5
STALL_EPOCHS = 100


@inlined
def _step(
    weights: OutVector, last_step: OutVector, gradient: Vector, rate: float, momentum: float
) -> None:
    for i in range(len(weights)):
        last_step[i] = momentum * last_step[i] - (1 - momentum) * rate * gradient[i]
        weights[i] += last_step[i]


@inlined
def _copy(source: Vector, target: OutVector) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@inlined
def _finished(curve: Vector, epoch: int, goal: float, stall: float) -> bool:
    loss = curve[epoch]
    if stall > 0 and epoch >= STALL_EPOCHS and loss > (1 - stall) * curve[epoch - STALL_EPOCHS]:
        return True
    return loss <= goal or not math.isfinite(loss)


@kernel
def train_batch(
    network: Network,
    data: Data,
    weights: OutVector,
    curve: OutVector,
    room: OutMatrix,
    goal: float,
    stall: float,
    rate: float,
    momentum: float,
) -> int:
    """Gradient descent at a fixed rate."""
    gradient, last_step = room[0], room[1]
    curve[0] = loss_and_gradient(network, data, weights, gradient)
    for epoch in range(len(curve) - 1):
        if _finished(curve, epoch, goal, stall):
            return epoch
        _step(weights, last_step, gradient, rate, momentum)
        curve[epoch + 1] = loss_and_gradient(network, data, weights, gradient)
    return len(curve) - 1


@kernel
def train_adaptive(
    network: Network,
    data: Data,
    weights: OutVector,
    curve: OutVector,
    room: OutMatrix,
    goal: float,
    stall: float,
    rate: float,
    momentum: float,
    held_out: Data,
    patience: int,
) -> int:
    """MATLAB's ``traingda``, or ``traingdx`` with momentum.

    With ``patience``, it stops once the loss on ``held_out`` has been above its best that many
    times since it was last lowered, and goes back to the best.
    """
    gradient, last_step, trial, trial_gradient = room[0], room[1], room[2], room[3]
    loss = curve[0] = loss_and_gradient(network, data, weights, gradient)
    carried = 0.0  # the first step, and one after a dropped step, have no last step to follow
    best, best_loss, best_epoch, failures = room[4], math.inf, 0, 0
    for epoch in range(len(curve)):
        if patience:
            held_out_loss = loss_and_gradient(network, held_out, weights, gradient[:0])
            if held_out_loss < best_loss:
                _copy(weights, best)
                best_loss, best_epoch, failures = held_out_loss, epoch, 0
            elif held_out_loss > best_loss:
                failures += 1
        if (
            epoch == len(curve) - 1
            or _finished(curve, epoch, goal, stall)
            or failures == patience > 0
        ):
            break
        _copy(weights, trial)
        _step(trial, last_step, gradient, rate, carried)
        trial_loss = loss_and_gradient(network, data, trial, trial_gradient)
        if trial_loss <= 1.04 * loss:
            if trial_loss < loss:
                rate *= 1.05
            _copy(trial, weights)
            _copy(trial_gradient, gradient)
            loss, carried = trial_loss, momentum
        else:
            rate *= 0.7
            carried = 0.0
        curve[epoch + 1] = loss
    if not patience:
        return epoch
    _copy(best, weights)
    return best_epoch


@kernel
def train_layerwise(
    network: Network,
    data: Data,
    weights: OutVector,
    curve: OutVector,
    room: OutMatrix,
    goal: float,
    stall: float,
    rates: OutVector,
    momentum: float,
    inner_steps: int,
    keep_inner_steps: bool,
    rise: float,
    fall: float,
) -> tuple[int, int]:
    """One layer at a time from the back, each at its own rate. Also counts the changes of rate.

    ``network`` needs room for every block, as the layers below the one that moves are not redone.
    """
    gradient, n_layers = room[0], len(rates)
    loss = curve[0] = loss_and_gradient(network, data, weights, gradient[:0])
    n_changes = 0
    for epoch in range(len(curve) - 1):
        if _finished(curve, epoch, goal, stall):
            return epoch, n_changes
        for layer in range(n_layers - 1, -1, -1):
            partial_pass(network, data, weights, gradient, n_layers, layer, layer + 1)
            part = slice(network.first_weight[layer], network.first_weight[layer + 1])
            own, slope, last_step = weights[part], gradient[part], room[1][part]
            old_own, old_slope, old_step = room[2][part], room[3][part], room[4][part]
            _copy(own, old_own)
            _copy(slope, old_slope)
            _copy(last_step, old_step)

            before = loss
            for step in range(1, inner_steps + 1):
                _step(own, last_step, slope, rates[layer], momentum)
                end = layer + 1 if step < inner_steps else layer  # nothing reads the last slope
                loss = partial_pass(network, data, weights, gradient, layer, layer, end)
            if not loss <= rise * before:
                rates[layer] *= 0.98
                n_changes += 1
            elif loss < fall * before:
                rates[layer] *= 1.02
                n_changes += 1

            if not keep_inner_steps:
                _copy(old_own, own)
                _copy(old_step, last_step)
                _step(own, last_step, old_slope, rates[layer], momentum)
                loss = partial_pass(network, data, weights, gradient, layer, layer, layer)
        curve[epoch + 1] = loss
    return len(curve) - 1, n_changes
