"""Run one program once, and write down its forecasts and what each statement did."""

from __future__ import annotations

import ast
import os
import pickle
import signal
import sys
import threading
import time
import traceback
import types
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from . import libraries, values
from .files import Mirror
from .statements import HOOK, Statements
from .yahoo import Yahoo

CALLS_TRACED = 4
"""Of each statement in a function."""


class Trace:
    def __init__(self, statements: Statements, names: dict[str, Any]) -> None:
        self.facts, self.names = statements.facts, names
        self.steps: list[dict[str, Any]] = []
        self.scopes: dict[str, dict[str, Any]] = {}
        """Each function's latest variables, since the forecasts may never leave it."""
        self.passed_over: dict[tuple[int, int], None] = {}
        self._counts: Counter[int] = Counter()
        self._seen: dict[bytes, bytes] = {}

    def __call__(self, number: int, scope: dict[str, Any]) -> None:
        facts = self.facts[number]
        if facts["function"]:
            self.scopes.pop(facts["function"], None)
            self.scopes[facts["function"]] = scope
        self._counts[number] += 1
        if self._counts[number] > CALLS_TRACED:
            return
        libraries.prepare_imported()
        rows, shifts = {}, []
        for name in {each["name"] for each in facts["sets"]}:
            with suppress(NameError, AttributeError):
                for column, own in values.by_row(eval(name, self.names, scope)).items():
                    rows[name, column] = self._seen.setdefault(own, own)  # pickled once
        for shift in facts["shifts"]:
            with suppress(Exception):
                shifts.append(int(eval(shift, self.names, scope)))
        found = {"turn": (number, self._counts[number]), "rows": rows, "shifts": shifts}
        self.steps.append(facts | found | {"scores": self._scores(facts["scores"], scope)})

    @contextmanager
    def shown(self, cell: int, line: int) -> Iterator[None]:
        try:
            yield
        except Exception:
            self.passed_over[cell, line] = None

    def _scores(self, expressions: list[str], scope: dict[str, Any]) -> dict[str, Any] | None:
        for expression in expressions:
            with suppress(Exception):  # only a classifier has them
                return values.numbers(eval(expression, self.names, scope))
        return None

    def value_of(self, expression: str) -> dict[str, Any]:
        """Its `numbers`, or an ``error``."""
        failure: Exception = NameError()
        for scope in [{}, *reversed(self.scopes.values())]:
            try:
                return values.numbers(eval(expression, self.names | scope))
            except Exception as error:
                failure = error if isinstance(failure, NameError) else failure
        return {"error": f"{type(failure).__name__}: {failure}"}

    def lengths(self) -> dict[str, int]:
        """Of everything that holds numbers by row, in the order in which it was last set."""
        found: dict[str, int] = {}
        for step in self.steps:
            for (name, column), rows in step["rows"].items():
                found.pop(label := f"{name}[{column!r}]" if column else name, None)
                found[label] = len(rows) // 8
        return found


def _end_with_parent() -> None:
    parent = os.getppid()
    while os.getppid() == parent:
        time.sleep(0.2)
    os.killpg(0, signal.SIGKILL)


def _failure(error: BaseException, places: list[str]) -> dict[str, Any]:
    frames = traceback.extract_tb(error.__traceback__)
    own = [(places.index(f.filename), f.lineno) for f in frames if f.filename in places]
    return {"error": f"{type(error).__name__}: {error}", "at": own[-1] if own else (0, 1)}


def _parsed(code: str) -> ast.Module:
    """As in Jupyter, a cell that is not Python fails only when its turn comes."""
    try:
        return ast.parse(code)
    except SyntaxError as error:
        return ast.parse("\n" * ((error.lineno or 1) - 1) + f"raise SyntaxError({error.msg!r})")


def _run(job: dict[str, Any]) -> dict[str, Any]:
    places, module = job["places"], types.ModuleType("__main__")
    trees = [_parsed(code) for code in job["cells"]]
    statements, names = Statements(trees), vars(module)
    trace, mirror, yahoo = (
        Trace(statements, names),
        Mirror(job["root"], job["prices"]),
        Yahoo(job["series"]),
    )
    mirror.install()  # first, since libraries keep the `open` that they find
    libraries.prepare(names, job["prices"])
    yahoo.install()
    setattr(sys, HOOK, trace)
    sys.modules["__main__"], module.__file__, sys.argv = module, job["file"], [job["file"]]
    sys.path.insert(0, str(Path(job["file"]).parent))
    failure = None
    try:
        for cell, tree in enumerate(trees):
            exec(compile(tree, places[cell], "exec", dont_inherit=True), names)
    except BaseException as error:
        if not isinstance(error, SystemExit) or error.code:
            failure = _failure(error, places)
    delattr(sys, HOOK)
    forecast = job["forecast"]
    actuals = [job["actual"]] if job["actual"] else forecast and statements.compared_with(forecast)
    return {
        "failure": failure,
        "forecast": forecast and trace.value_of(forecast),
        "actuals": {each: trace.value_of(each) for each in actuals or ()},
        "labels": {each: trace.value_of(each) for each in statements.held_out_labels()},
        "passed_over": list(trace.passed_over),
        "lengths": trace.lengths(),
        "steps": trace.steps,
        "statements": statements.facts,
        "read": mirror.read,
        "downloaded": bool(yahoo.asked),
    }


def main(folder: str) -> None:
    if os.name == "posix":
        threading.Thread(target=_end_with_parent, daemon=True).start()
    job = pickle.loads(Path(folder, "job").read_bytes())
    with Path(folder, "answer").open("wb") as answer:
        pickle.dump(_run(job), answer, protocol=4)
    os._exit(0)  # a thread that it left running is of no interest
