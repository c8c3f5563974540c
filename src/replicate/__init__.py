"""Five neural stock-forecasting methods, and the audit that tests them."""

from importlib import import_module
from typing import Any

# Imported on first use, so that `replicate --help` loads neither Numba nor pandas.
_HOMES = {
    "read_prices": "prices.read",
    "mallat": "models.mallat",
    "LMSFilter": "models.lms",
    "BackpropNetwork": "models.backprop",
    "EchoStateNetwork": "models.esn",
    "LSSVR": "models.lssvr",
    "RBFNetwork": "models.rbf",
    "particle_swarm": "models.swarm",
    "genetic_search": "models.genetic",
    "run": "apply.run",
    "audit": "apply.audit",
    "sweep": "apply.sweep",
    "from_regressor": "apply.regressor",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
