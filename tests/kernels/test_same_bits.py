"""Every chaotic path gives recorded bits, whatever CPU the kernels are compiled for.

A change that is meant to alter them needs a new record, which this file prints when it is run:

    python tests/kernels/test_same_bits.py > tests/kernels/same_bits.json
"""

import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from llvmlite.binding import get_host_cpu_features
from numpy._core._multiarray_umath import __cpu_dispatch__
from numpy.lib.stride_tricks import sliding_window_view

from replicate import BackpropNetwork, LMSFilter, RBFNetwork, genetic_search, mallat, particle_swarm
from replicate.kernels.elementary import portable_exp, portable_log, portable_power
from replicate.models.mallat import mallat_past_only

RECORD = Path(__file__).with_name("same_bits.json")
# With no list of features, Numba would add this machine's own to the named CPU's.
HASWELL = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "",
    "NPY_DISABLE_CPU_FEATURES": " ".join(__cpu_dispatch__),
}


def prices():
    returns = (np.random.default_rng(0).random(966) - 0.5) / 20
    return 3000 * portable_exp(np.cumsum(returns))


def lagged(band, lags):
    windows = sliding_window_view(band / np.abs(band).max(), lags + 1)
    return windows[:, :-1], windows[:, -1]


def paths():
    """The name of each path, and the arrays that it gives."""
    x = prices()
    yield "exp, log and power", [x, portable_log(x), portable_power(x, 1 / 17)]
    bands = mallat(x)
    yield "mallat", [bands, mallat_past_only(x, "sym8", 4, range(900, 967), 5)]

    X, y = lagged(bands[-1], 17)

    def trained(model):
        model.fit(X[:-20], y[:-20])
        assert not model.diverged_
        return [model.weights_, model.loss_curve_, model.predict(X[-20:])]

    wavelet = {"hidden": (11,), "trainer": "adaptive", "start": "nguyen-widrow", "random_state": 0}
    deep = {"hidden": (10, 6), "activation": "logistic", "output": "logistic", "loss": "half_sse"}
    layerwise = deep | {"trainer": "layerwise", "momentum": 0.4, "epochs": 20, "rise": 1, "fall": 1}
    yield "adaptive", trained(BackpropNetwork(**wavelet))
    yield "adaptive with momentum", trained(BackpropNetwork(**wavelet, momentum=0.9))
    yield "batch", trained(BackpropNetwork(**deep, epochs=100, random_state=0))
    yield "online", trained(BackpropNetwork(trainer="online", epochs=3, random_state=0))
    discarding = BackpropNetwork(**layerwise, keep_inner_steps=False, random_state=0)
    yield "layerwise, inner steps discarded", trained(discarding)

    loss = BackpropNetwork(**deep).loss_function(X[:245], y[:245])
    found = genetic_search(loss, loss.n_weights, vectorized=True, random_state=0)
    yield (
        "genetic start, then layerwise",
        [found.history, *trained(BackpropNetwork(**layerwise, start=found.best))],
    )

    def training_error(point):
        network = BackpropNetwork(**wavelet | {"hidden": (point[1],), "epochs": 20})
        return network.fit(*lagged(bands[-1], point[0])).loss_curve_[-1]

    yield (
        "integer swarm",
        particle_swarm(training_error, [5, 3], [25, 15], integer=True, random_state=0),
    )
    yield (
        "real swarm",
        particle_swarm(lambda p: abs(p[0] * p[1] - 1), [0, 0], [3, 3], random_state=0),
    )
    yield "rbf descent", trained(RBFNetwork(X[:40], weights="random", rate=5, random_state=0))
    yield "lms", [LMSFilter(0.1).fit(X, y).coef_]


def digest(arrays):
    content = b"".join(np.asarray(array, "<f8").tobytes() for array in arrays)
    return hashlib.sha256(content).hexdigest()[:16]


@pytest.mark.parametrize("cpu", ["native", "haswell"])
def test_bits_match_the_record(cpu):
    if cpu == "haswell" and not get_host_cpu_features().get("avx2"):
        pytest.skip("this CPU cannot run code compiled for Haswell")
    environment = os.environ | (HASWELL if cpu == "haswell" else {})
    done = subprocess.run(
        [sys.executable, __file__], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == json.loads(RECORD.read_text())


def test_the_adaptive_path_magnifies_one_bit():
    """Without this, equal hashes would say little about the training."""
    X, y = lagged(mallat(prices())[-1], 17)
    start = (
        BackpropNetwork((11,), start="nguyen-widrow", epochs=0, random_state=0).fit(X, y).weights_
    )
    one, other = (
        BackpropNetwork((11,), trainer="adaptive", start=weights).fit(X, y).weights_
        for weights in (start, np.nextafter(start, np.inf))
    )
    assert np.abs(one - other).max() > 1e-6


if __name__ == "__main__":
    print(json.dumps({name: digest(arrays) for name, arrays in paths()}, indent=1))
