"""What each statement of a program reads and sets, and a call to `HOOK` after it."""

from __future__ import annotations

import ast
import re
from typing import Any

HOOK = "_after_statement"
# A function may be sent to a worker, which has no hook.
_CALL = f"getattr(__import__('sys'), '{HOOK}', lambda *_: None)({{}}, locals())"
_SHIELD = f"with __import__('sys').{HOOK}.shown({{}}, {{}}): pass"
_SHOWS = re.compile(
    r"^(plt|pyplot|sns|sb|fig|ax|axes|print|display)\b|\.(plot|hist|head|tail|describe|info|corr)\b"
)
_SIMPLE = (ast.Assign, ast.AugAssign, ast.AnnAssign, ast.Expr, ast.Return, ast.For)
_CHANGES = re.compile(r"fit\w*|partial_fit|train\w*|append|extend|insert|update|sort|reverse|add")
_HELD_OUT_LABELS = re.compile(r"(?i)y_?(test|val|valid)|(test|val|valid)_?y")
_SCORES = re.compile(r"(?i)error|score|accuracy|rmse|mse|mae|mape|report|matrix")


def _called(call: ast.Call) -> str:
    return getattr(call.func, "attr", getattr(call.func, "id", ""))


def _variable(node: Any) -> Any:
    """``df`` of ``df.loc[1, "a"]``, and ``self.x`` of ``self.x[0]``."""
    while isinstance(node, (ast.Subscript, ast.Attribute, ast.Starred)):
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "self":
            break
        node = node.value
    return node


def _targets(node: Any, own_functions: dict[str, list[str]]) -> list[Any]:
    if isinstance(node, ast.Expr) and isinstance(call := node.value, ast.Call):
        if _called(call) in own_functions or _called(call) == "shuffle":
            return [*call.args, call.func]
        in_place = any(keyword.arg == "inplace" for keyword in call.keywords)
        changes = in_place or _CHANGES.fullmatch(_called(call))
        return [call.func] if changes else []
    found = getattr(node, "targets", [node.target] if hasattr(node, "target") else [])
    found = [part for target in found for part in getattr(target, "elts", [target])]
    fits = [n for n in ast.walk(node) if isinstance(n, ast.Call) and _called(n).startswith("fit")]
    return found + [call.func for call in fits if isinstance(node, ast.Assign)]


def reading(*nodes: Any) -> dict[str, set[str]]:
    """The variables read; those read whole, if tables; and the words that may name columns."""
    parts = [part for node in nodes for part in ast.walk(node)]
    narrowed, measured, dropped = [], [], []
    for part in parts:
        if isinstance(part, ast.Subscript) and not isinstance(part.slice, ast.Slice):
            narrowed.append(part.value)
        elif isinstance(part, ast.Attribute) and part.attr in ("shape", "index"):
            measured.append(part.value)
        elif isinstance(part, ast.Call) and _called(part) == "len":
            measured += part.args
        elif isinstance(part, ast.Call) and _called(part) in ("drop", "dropna"):
            dropped += [n for each in (*part.args, *part.keywords) for n in ast.walk(each)]
    read = [p for p in parts if isinstance(p, ast.Name) and p not in measured]
    texts = [p for p in parts if isinstance(p, ast.Constant) and isinstance(p.value, str)]
    return {
        "uses": {p.id for p in read},
        "whole": {p.id for p in read if p not in narrowed},
        "words": {str(p.value) for p in texts if p not in dropped}
        | {p.attr for p in parts if isinstance(p, ast.Attribute)},
        "dropped": {str(p.value) for p in texts if p in dropped},
    }


def _sources(node: Any, count: int) -> list[Any]:
    """For each target, the part of the statement that it comes from."""
    value = getattr(node, "value", None) or getattr(node, "iter", node)
    if isinstance(value, ast.Tuple) and len(value.elts) == count:
        return list(value.elts)
    split = isinstance(value, ast.Call) and _called(value) == "train_test_split"
    if split and 2 * len(value.args) == count:
        return [argument for argument in value.args for _ in range(2)]
    return [value] * count


class Statements:
    """Parses a program's cells, numbering their statements as it goes."""

    def __init__(self, trees: list[ast.Module]) -> None:
        self.nodes = [node for tree in trees for node in ast.walk(tree)]
        self.functions = {
            node.name: [argument.arg for argument in node.args.args]
            for node in self.nodes
            if isinstance(node, ast.FunctionDef)
        }
        self.facts: list[dict[str, Any]] = []
        for cell, tree in enumerate(trees):
            tree.body = self._hooked(tree.body, cell, "", None)
            ast.fix_missing_locations(tree)

    def compared_with(self, forecast: str) -> list[str]:
        """What the program scores the forecast against."""
        wanted, found = ast.unparse(ast.parse(forecast)), []
        for node in self.nodes:
            pair = []
            if isinstance(node, ast.Call) and _SCORES.search(_called(node)):
                pair = [ast.unparse(argument) for argument in node.args[:2]]
            elif error := _error_in(node):
                pair = [ast.unparse(error.left), ast.unparse(error.right)]
            if len(pair) == 2 and wanted in pair:
                found.append(pair[1 - pair.index(wanted)])
        return list(dict.fromkeys(found))

    def held_out_labels(self) -> list[str]:
        names = {node.id for node in self.nodes if isinstance(node, ast.Name)}
        return sorted(filter(_HELD_OUT_LABELS.fullmatch, names))

    def _hooked(self, body: list[Any], cell: int, function: str, waiting: Any) -> list[Any]:
        """Inside a loop the hooks wait for its end, or a growing list would be read each turn."""
        result: list[Any] = []
        for node in body:
            hooks: list[Any] = [] if waiting is None else waiting
            if isinstance(node, (*_SIMPLE, ast.Import, ast.ImportFrom)) and not _stays_first(node):
                hooks.append(self._hook(node, cell, function, waiting is not None))
            if isinstance(node, ast.FunctionDef):
                if not node.decorator_list:  # a decorator may compile it
                    node.body = self._hooked(node.body, cell, node.name, None)
            else:
                inner = hooks if isinstance(node, (ast.For, ast.While)) else waiting
                for block in (node, *getattr(node, "handlers", ())):
                    for part in ("body", "orelse", "finalbody"):
                        if getattr(block, part, None):
                            setattr(
                                block,
                                part,
                                self._hooked(getattr(block, part), cell, function, inner),
                            )
            if not function and _only_shows(node):
                shown, node = node, _beside(node, _SHIELD.format(cell, node.lineno))
                node.body = [shown]
            due = hooks if waiting is None else []
            result += [*due, node] if isinstance(node, ast.Return) else [node, *due]
        return result

    def _hook(self, node: Any, cell: int, function: str, in_loop: bool) -> ast.stmt:
        own = node.iter if isinstance(node, ast.For) else node
        calls = [part for part in ast.walk(own) if isinstance(part, ast.Call)]
        targets = _targets(node, self.functions)
        sets = []
        for target, source in zip(targets, _sources(node, len(targets))):  # noqa: B905
            variable = _variable(target)
            if isinstance(variable, (ast.Name, ast.Attribute)):
                anew = isinstance(node, ast.Assign) and variable is target
                column = getattr(getattr(target, "slice", None), "value", None)
                sets.append(
                    reading(source)
                    | {
                        "name": ast.unparse(variable),
                        "replaces": anew and not (function or in_loop),
                    }
                    | {"column": column if isinstance(column, str) else None}
                )
        if isinstance(node, ast.Return) and node.value:
            sets.append(reading(node.value) | {"name": function, "replaces": False, "column": None})
        self.facts.append(
            {
                "cell": cell,
                "line": node.lineno,
                "function": function,
                "code": ast.unparse(own),
                "sets": sets,
                "calls": {_called(call): self.functions.get(_called(call)) for call in calls},
                "scores": [] if in_loop else _scores_behind(node),
                "shifts": [
                    ast.unparse(argument)
                    for call in calls
                    if _called(call) == "shift"
                    for argument in [*call.args, *(k.value for k in call.keywords)][:1]
                ],
            }
        )
        return _beside(node, _CALL.format(len(self.facts) - 1))


def _beside(node: Any, code: str) -> Any:
    """A statement of ours, on that one's line."""
    statement = ast.parse(code).body[0]
    for part in ast.walk(statement):
        ast.copy_location(part, node)
    return statement


def _only_shows(node: Any) -> bool:
    """A plot or a look at a variable, which may fail with no harm to a forecast."""
    if not isinstance(node, ast.Expr) or _stays_first(node):
        return False
    if isinstance(node.value, ast.Call):
        return bool(_SHOWS.search(ast.unparse(node.value.func)))
    return not any(isinstance(part, ast.Call) for part in ast.walk(node))


def _error_in(node: Any) -> ast.BinOp | None:
    """The difference in ``(a - b) ** 2`` or ``abs(a - b)``. A bare one may be a forecast move."""
    inner = None
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Pow):
        inner = node.left
    elif isinstance(node, ast.Call) and _called(node) in ("abs", "square", "power") and node.args:
        inner = node.args[0]
    return inner if isinstance(inner, ast.BinOp) and isinstance(inner.op, ast.Sub) else None


def _scores_behind(node: Any) -> list[str]:
    """For ``calls = model.predict(X)``, ways to ask how near each call was."""
    call = getattr(node, "value", None)
    if not isinstance(call, ast.Call) or getattr(call.func, "attr", "") != "predict":
        return []
    if any(isinstance(part, ast.Call) and part is not call for part in ast.walk(call)):
        return []  # it would run twice
    code = ast.unparse(call)
    return [code.replace(".predict(", f".{way}(") for way in ("predict_proba", "decision_function")]


def _stays_first(node: Any) -> bool:
    """Nothing may come before a future import, not even a docstring's hook."""
    is_text = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_text or getattr(node, "module", "") == "__future__"
