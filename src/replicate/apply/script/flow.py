"""Which of a run's statements lead to an expression, by the names that they read and set."""

import ast
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from replicate.apply.script.guest.statements import reading

Step = dict[str, Any]
"""A statement as it ran: its facts from `guest.statements`, and the ``rows`` of what it set."""
_FITTING = {"fit", "partial_fit", "train"}
_HELD_OUT = re.compile(r"(?i)test|val|actual|true")


class Link(NamedTuple):
    step: Step
    name: str
    """The variable that it set."""
    reads: dict[str, Any]


class Flow(NamedTuple):
    links: list[Link]
    """In the order in which they ran."""
    words: set[str]
    """Those that may name a column on the way."""

    @property
    def steps_ahead(self) -> list[int]:
        """How far its ``shift`` calls bring later rows back."""
        return sorted({-n for link in self.links for n in link.step["shifts"] if n < 0})


def fits(step: Step) -> bool:
    return not _FITTING.isdisjoint(step["calls"])


def flow_to(expression: str, steps: Sequence[Step], through_fits: bool = True) -> Flow:
    """Without ``through_fits``, it leads to a model's inputs and not to its labels."""
    wanted = reading(ast.parse(expression))
    found = _links(wanted, steps, through_fits)
    words = wanted["words"].union(*(link.reads["words"] for link in found))
    words |= _columns_read_whole(found, wanted)
    return Flow([link for link in found if link.reads["column"] in {None, *words}], words)


def comes_from_held_out_rows(expression: str, rows: int, steps: Sequence[Step]) -> bool:
    """Whether one of its inputs has as many rows, and a name such as ``X_test``."""
    return any(
        len(values) // 8 == rows
        for step, name, _ in flow_to(expression, steps, through_fits=False).links
        if _HELD_OUT.search(name) and name != expression
        for (variable, _), values in step["rows"].items()
        if variable == name
    )


def _links(wanted: dict[str, Any], steps: Sequence[Step], through_fits: bool) -> list[Link]:
    needed = set(wanted["uses"])
    found: list[Link] = []
    homes = defaultdict(set)
    for step in steps:
        for each in step["sets"]:
            homes[each["name"]].add(step["function"])
    for step in reversed(steps):
        learns = fits(step) and not {"predict", "transform"} & set(step["calls"])
        if not through_fits and (learns or step["function"] in _FITTING):
            continue
        own = [each for each in step["sets"] if each["name"].partition(".")[0] in needed]
        inside = {function for name in needed for function in homes[name]}
        if not own and not found and inside & set(step["calls"]):
            own = [each | {"replaces": False} for each in step["sets"]]  # a call that holds them
        needed -= {each["name"] for each in own if each["replaces"]}
        for each in own:
            found.append(Link(step, each["name"], each))
            needed |= each["uses"].union(*([name, *a] for name, a in step["calls"].items() if a))
    return found[::-1]


def _columns_read_whole(links: list[Link], wanted: dict[str, Any]) -> set[str]:
    """Those of any table that becomes an array, or meets a model, with none picked out."""
    columns: dict[str, set[str]] = {}
    found: set[str] = set()
    for step, name, reads in links:
        if made := {column for variable, column in step["rows"] if variable == name and column}:
            columns[name] = made
        elif (name, "") in step["rows"] or fits(step):
            found |= set().union(*(columns.get(n, ()) for n in reads["whole"])) - reads["dropped"]
            columns.pop(name, None)
    return found.union(*(columns.get(name, ()) for name in wanted["whole"]))
