"""``MODEL.py:FUNCTION`` as a function."""

import sys
from pathlib import Path
from types import ModuleType

import pandas as pd

from replicate.apply.adapter import describe_failure
from replicate.apply.audit import not_a_function
from replicate.apply.regressor import Forecast
from replicate.errors import ReplicateError


class ModelFile:
    """Runs the file afresh for each call, with the modules beside it.

    A scaler or a model kept in a global from the first call would otherwise hide its leak from
    every later one. This takes over ``sys.path`` and ``sys.argv``, as running a script does.
    """

    def __init__(self, target: str) -> None:
        file, _, self.function = target.rpartition(":")
        if not file or not self.function.isidentifier():
            raise ReplicateError(f"name the pipeline as MODEL.py:FUNCTION, not {target!r}")
        self.path = Path(file).expanduser().resolve()
        if not self.path.is_file():
            raise ReplicateError(f"there is no file {file}")
        try:
            self._code = compile(self.path.read_bytes(), self.path, "exec")
        except (SyntaxError, ValueError) as error:
            raise ReplicateError(f"{file} is not valid Python: {error}") from None
        sys.path.insert(0, str(self.path.parent))
        sys.argv = [str(self.path)]
        self._ours = set(sys.modules)
        try:
            found = self._run_file()
        except (Exception, SystemExit) as error:
            raise ReplicateError(f"loading {file} {describe_failure(error)}") from error
        if self.function not in found:
            raise ReplicateError(f"{file} defines nothing called {self.function!r}")
        if not callable(found[self.function]):
            raise ReplicateError(not_a_function(found[self.function]))
        self._unused: Forecast | None = found[self.function]

    def __call__(self, prices: pd.DataFrame, test_start: pd.Timestamp) -> pd.Series:
        forecast, self._unused = self._unused or self._run_file()[self.function], None
        return forecast(prices, test_start)

    def _run_file(self) -> dict:
        for name in [name for name in set(sys.modules) - self._ours if self._is_beside(name)]:
            del sys.modules[name]
        taken = self.path.stem in self._ours
        module = ModuleType("audited_model" if taken else self.path.stem)
        module.__file__ = str(self.path)
        sys.modules[module.__name__] = module  # dataclasses and pickle look for it there
        exec(self._code, vars(module))
        return vars(module)

    def _is_beside(self, name: str) -> bool:
        file = getattr(sys.modules[name], "__dict__", {}).get("__file__") or ""
        stem = str(self.path.parent.joinpath(*name.split(".")))
        return file in (f"{stem}.py", str(Path(stem, "__init__.py")))
