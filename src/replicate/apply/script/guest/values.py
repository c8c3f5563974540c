"""Lists, arrays, tensors and tables as plain numbers."""

from __future__ import annotations

import math
import sys
from array import array
from typing import Any
from zlib import crc32

MOST_COLUMNS = 200


def _is_pandas(value: Any) -> bool:
    return hasattr(value, "iloc") and hasattr(value, "index")


def _as_array(value: Any) -> Any:
    numpy = sys.modules["numpy"]
    if hasattr(value, "detach") and hasattr(value, "numpy"):  # a file too can be detached
        value = value.detach().cpu().numpy()
    elif isinstance(value, dict):
        return numpy.stack([_as_array(item) for item in value.values()], axis=1)
    elif isinstance(value, (list, tuple)) and value and hasattr(value[0], "shape"):
        parts = [_as_array(item) for item in value]
        same = len({part.shape for part in parts}) == 1
        return numpy.stack(parts) if same else numpy.concatenate(parts)
    elif _is_pandas(value) and value.ndim == 2:
        value = value.select_dtypes(exclude=["datetime", "datetimetz"])
    if not isinstance(value, (list, tuple)) and not hasattr(value, "__array__"):
        raise TypeError(type(value).__name__)
    found = numpy.asarray(value)
    if found.dtype.kind in "mM":
        raise TypeError("dates")
    try:
        return found if found.dtype.kind == "f" else found.astype(float)
    except ValueError:
        return _as_codes(found)


def _as_codes(words: Any) -> Any:
    """Classes such as "up" and "down" as numbers, the same in every run."""
    if words.ndim != 1 or len(set(words)) > 5:
        raise TypeError("it holds text")
    return sys.modules["numpy"].array([float(crc32(str(word).encode()) % 10_000) for word in words])


def numbers(value: Any) -> dict[str, Any]:
    """With a row for each forecast, and the rows' labels if it has any."""
    if "numpy" not in sys.modules:
        return {"bytes": array("d", value).tobytes(), "rows": len(value), "single": False}
    found = sys.modules["numpy"].atleast_1d(_as_array(value).squeeze())
    plain = {"bytes": found.astype(float).tobytes(), "rows": len(found)}
    plain["single"] = found.dtype.itemsize < 8
    if _is_pandas(value) and len(value) == len(found):
        plain["labels"] = _labels(value.index)
    return plain


def _labels(index: Any) -> list[Any]:
    levels = [index.get_level_values(level) for level in range(index.nlevels)]
    index = next((level for level in levels if level.dtype.kind == "M"), levels[-1])
    if index.dtype.kind == "M":
        index = index.tz_localize(None)
    return index.tolist() if index.dtype.kind in "iu" else [str(label) for label in index]


def by_row(value: Any) -> dict[str, bytes]:
    """One number a row that moves if the row does, for each column of a table or else under ""."""
    if _is_pandas(value) and value.ndim == 2:
        columns = list(value.items())[:MOST_COLUMNS]
        return {str(name): rows for name, column in columns for rows in by_row(column).values()}
    try:
        if "numpy" not in sys.modules:
            return {"": array("d", value).tobytes()}
        found = _as_array(value)
        rows = sys.modules["numpy"].nan_to_num(found.reshape(len(found), -1), nan=math.pi)
        return {"": rows.sum(axis=1, dtype=float).tobytes()}
    except Exception:  # anything can be in a variable
        return {}
