"""A study's results are tables with fixed names, which figures, prose and ``verify`` all read."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, TypeVar

import pandas as pd

Facts = dict[str, Any]
"""A table of one row."""
T = TypeVar("T", pd.DataFrame, Facts)


class table(cached_property[T]):
    """Marks a method whose value is recorded under the method's name, whether or not it is drawn.

    Rows and columns have names that no caption depends on. A column whose name holds ``verdict``
    or ``informative`` is recorded by a canonical build alone.
    """


def tables_of(
    study: object, wanted: Callable[[str], bool] = bool
) -> dict[str, pd.DataFrame | Facts]:
    names = [name for name in dir(type(study)) if isinstance(getattr(type(study), name), table)]
    return {name: getattr(study, name) for name in names if wanted(name)}


def frame(rows: Mapping[str, Any]) -> pd.DataFrame:
    """A table from its rows, which are dicts or named tuples."""
    return pd.DataFrame(list(rows.values()), index=list(rows))
