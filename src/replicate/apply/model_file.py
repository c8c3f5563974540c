"""``MODEL.py:FUNCTION`` as a function."""

import sys
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from functools import cache
from pathlib import Path
from types import ModuleType

import pandas as pd

from replicate.apply.adapter import describe_failure
from replicate.apply.regressor import Forecast, as_forecast, is_scikit_learns
from replicate.errors import ReplicateError


@cache
def _loaded_before_any_model() -> frozenset[str]:
    return frozenset(sys.modules)


class ModelFile:
    """Runs the file afresh for each call, with the modules beside it.

    A scaler or a model kept in a global from the first call would otherwise hide its leak from
    every later one.
    """

    def __init__(self, target: str, lags: int | None = None) -> None:
        file, _, self.function = target.rpartition(":")
        if not file or not self.function.isidentifier():
            raise ReplicateError(f"name the pipeline as MODEL.py:FUNCTION, not {target!r}")
        self.path = Path(file).expanduser().resolve()
        if not self.path.is_file():
            raise ReplicateError(f"there is no file {file}")
        self.source, self.lags = self.path.read_bytes(), lags
        self.__name__ = f"{self.path.name}:{self.function}"
        try:
            compile(self.source, self.path, "exec")
        except (SyntaxError, ValueError) as error:
            raise ReplicateError(f"{file} is not valid Python: {error}") from None
        try:
            with self._as_a_script() as names:
                self.sources = [self.source, *(path.read_bytes() for path in self._neighbours())]
        except (Exception, SystemExit) as error:
            raise ReplicateError(f"loading {file} {describe_failure(error)}") from error
        if self.function not in names:
            raise ReplicateError(f"{file} defines nothing called {self.function!r}")
        self.is_scikit_learns = is_scikit_learns(names[self.function])
        self.rounding = getattr(self._forecast(names), "rounding", None)
        self.known = getattr(self._forecast(names), "known", ())
        self.known_ahead = getattr(self._forecast(names), "known_ahead", ())

    @staticmethod
    def is_named_by(text: str) -> bool:
        return ":" in text or text.endswith(".py")

    def __call__(self, prices: pd.DataFrame, test_start: pd.Timestamp) -> pd.Series:
        with self._as_a_script() as names:
            return self._forecast(names)(prices, test_start)

    def _forecast(self, names: dict[str, object]) -> Forecast:
        return as_forecast(names[self.function], self.lags)

    @contextmanager
    def _as_a_script(self) -> Iterator[dict[str, object]]:
        """The file's globals. Its path, arguments and working folder last only for the block."""
        ours = _loaded_before_any_model()
        module = ModuleType("audited_model" if self.path.stem in ours else self.path.stem)
        module.__file__ = str(self.path)
        before = sys.path, sys.argv
        sys.path, sys.argv = [str(self.path.parent), *sys.path], [str(self.path)]
        sys.modules[module.__name__] = module  # dataclasses and pickle look for it there
        try:
            with chdir("."):
                exec(compile(self.source, self.path, "exec"), vars(module))
                yield vars(module)
        finally:
            sys.path, sys.argv = before
            for name in {module.__name__, *self._siblings()}:
                sys.modules.pop(name, None)

    def _siblings(self) -> dict[str, Path]:
        """The modules beside the file that it has imported."""
        found = {}
        for name in sys.modules.keys() - _loaded_before_any_model():
            file = getattr(sys.modules[name], "__dict__", {}).get("__file__") or ""
            stem = str(self.path.parent.joinpath(*name.split("."))) if file else ""
            if stem and file in (f"{stem}.py", str(Path(stem, "__init__.py"))):
                found[name] = Path(file)
        return found

    def _neighbours(self) -> list[Path]:
        """The code that it has imported, or may import when it is called."""
        beside = filter(Path.is_file, self.path.parent.glob("*.py"))  # an editor's lock is a link
        return sorted({*self._siblings().values(), *beside})
