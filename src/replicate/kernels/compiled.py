"""How kernels are compiled: once each, for the types in their annotations, into our own cache."""

from collections.abc import Callable
from functools import update_wrapper
from typing import Annotated, Any, get_type_hints

import numba
import numpy as np
from numba import types
from numba.core import caching, compiler, serialize
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numpy.typing import NDArray

from replicate import cache
from replicate.places import cache_root

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

# What a kernel only reads. Writable arrays pass as these too, so one compilation serves both.
Vector = Annotated[Floats, types.Array(types.float64, 1, "C", readonly=True)]
Matrix = Annotated[Floats, types.Array(types.float64, 2, "C", readonly=True)]
Strided = Annotated[Floats, types.Array(types.float64, 2, "A", readonly=True)]
Indices = Annotated[Integers, types.Array(types.int64, 1, "C", readonly=True)]
# What it writes.
OutVector = Annotated[Floats, types.float64[::1]]
OutMatrix = Annotated[Floats, types.float64[:, ::1]]
OutCube = Annotated[Floats, types.float64[:, :, ::1]]
OutIndices = Annotated[Integers, types.int64[::1]]

CPU = cpu_target.target_context.codegen().magic_tuple()  # its family, name and features

# No fastmath, which would change bits between CPUs. Division by zero gives inf, as in NumPy.
# Without Numba's runtime a kernel cannot allocate, and array views cost no reference counting.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_SCALARS = {float: types.float64, int: types.int64, bool: types.boolean}


def inlined(function: Callable[..., Any]) -> Any:
    """Mark a helper that only compiled code calls. It is merged into each caller."""
    options: Any = _OPTIONS | {"forceinline": True, "no_cpython_wrapper": True}
    return numba.njit(**options)(function)


class kernel:
    """Mark a loop that Python calls. It is compiled, or loaded from disk, on its first call."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self._dispatcher: Any = None
        update_wrapper(self, function)

    def __call__(self, *arguments: Any) -> Any:
        return self.compiled(*arguments)

    @property
    def compiled(self) -> Any:
        """Numba's dispatcher, with its one signature ready."""
        if self._dispatcher is None:
            with global_compiler_lock:
                self._dispatcher = self._dispatcher or self._compile()
        return self._dispatcher

    def _compile(self) -> Any:
        hints = get_type_hints(self.function, include_extras=True)
        signature = tuple(_numba_type(hint) for name, hint in hints.items() if name != "return")
        dispatcher = numba.njit(nogil=True, **_OPTIONS)(self.function)
        dispatcher._cache = _InOurCache(self.function)
        dispatcher.compile(signature)
        dispatcher.disable_compile()
        return dispatcher

    @property
    def _numba_type_(self) -> Any:
        """Lets one kernel call another."""
        return numba.typeof(self.compiled)


def _numba_type(hint: Any) -> Any:
    if hasattr(hint, "_fields"):
        fields = get_type_hints(hint, include_extras=True).values()
        return types.BaseTuple.from_types([_numba_type(field) for field in fields], hint)
    return _SCALARS.get(hint) or hint.__metadata__[0]


class _InOurCache(caching.NullCache):
    """Numba's own cache misses an edit to a helper in another file, and aborts on a damaged one."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.key = cache.Keys().of((function.__qualname__, CPU), [function.__module__])
        self.folder = cache_root() / "kernels"

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh()
        parts = cache.load(self.folder, self.key)
        return parts and compiler.CompileResult._rebuild(target_context, *parts)

    def save_overload(self, sig: Any, cres: Any) -> None:
        cache.store(self.folder, self.key, cres._reduce(), serialize.dumps)
