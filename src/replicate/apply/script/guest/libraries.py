"""Seed the usual generators, open no window, and stand in for a notebook's surroundings."""

from __future__ import annotations

import builtins
import itertools
import os
import random
import runpy
import sys
import types
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from typing import Any


def _nothing(*arguments: Any, **options: Any) -> None:
    pass


def _numpy(numpy: Any) -> None:
    numpy.random.seed(0)
    plain, seeds = numpy.random.default_rng, itertools.count()
    numpy.random.default_rng = lambda seed=None: plain(next(seeds) if seed is None else seed)


def _pyplot(pyplot: Any) -> None:
    sys.modules["matplotlib"].__dict__["use"] = _nothing
    pyplot.show = pyplot.pause = lambda *_, **__: pyplot.close("all")


_WAITING: dict[str, Callable[[Any], Any]] = {
    "numpy": _numpy,
    "torch": lambda torch: torch.manual_seed(0),
    "tensorflow": lambda tensorflow: tensorflow.compat.v1.set_random_seed(0),
    "keras": lambda keras: keras.utils.set_random_seed(0),
    "matplotlib": lambda matplotlib: setattr(matplotlib, "use", _nothing),
    "matplotlib.pyplot": _pyplot,
    "plotly": lambda _: setattr(__import__("plotly.io").io, "show", _nothing),
}


def prepare_imported() -> None:
    """Each library once, after the statement that imports it: most are too slow to load unasked."""
    for name in [name for name in _WAITING if name in sys.modules]:
        with suppress(AttributeError):  # an old release, which two runs that differ will show
            _WAITING.pop(name)(sys.modules[name])


class _Shell:
    """What IPython turns magics and shell lines into. Only those that can feed a forecast run."""

    system = run_cell_magic = magic = staticmethod(_nothing)

    def getoutput(self, command: str) -> list[str]:
        return []

    def run_line_magic(self, name: str, line: str) -> None:
        names, argument = vars(sys.modules["__main__"]), line.strip(" '\"")
        if name == "cd":
            os.chdir(argument)
        elif name == "run":
            names.update(runpy.run_path(argument.removeprefix("-i "), names, "__main__"))
        elif name == "pylab":
            exec("from pylab import *", names)


def prepare(names: dict[str, Any], uploads: list[str]) -> None:
    random.seed(0)
    with suppress(ImportError):
        __import__("numpy")
    prepare_imported()
    webbrowser.open = _nothing  # type: ignore[assignment]
    names["get_ipython"] = _Shell
    vars(builtins).setdefault("display", _nothing)

    def upload() -> dict[str, bytes]:
        from pathlib import Path

        return {Path(path).name: Path(path).read_bytes() for path in uploads}

    colab = sys.modules["google.colab"] = types.ModuleType("google.colab")
    vars(colab)["drive"] = types.SimpleNamespace(mount=_nothing)
    vars(colab)["files"] = types.SimpleNamespace(upload=upload, download=_nothing)
