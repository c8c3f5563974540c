"""How kernels are compiled: once each, for the types in their annotations, into our own cache."""

import atexit
import hashlib
import shutil
import tempfile
from collections.abc import Callable
from functools import cache, update_wrapper
from pathlib import Path
from typing import Annotated, Any, get_type_hints

import numba
import numpy as np
from numba import types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numpy.typing import NDArray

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
        # Numba reads this setting only here, so the user's own functions keep their folder.
        config: Any = numba.config
        theirs, config.CACHE_DIR = config.CACHE_DIR, str(cache_folder())
        try:
            dispatcher.enable_caching()
        finally:
            config.CACHE_DIR = theirs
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


def _source_hash() -> str:
    digest = hashlib.sha256(numba.__version__.encode())
    for path in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


# Taken at import, so that it describes the code in memory even if a file is edited later.
_SOURCE_HASH = _source_hash()


@cache
def cache_folder() -> Path:
    """A writable folder named after all the kernels' source and the CPU.

    Numba's own key covers only a function's file, and so misses an edit to a helper elsewhere.
    Unlike CPUs that share a home folder would race each other for the same file names.
    """
    cpu = hashlib.sha256(repr(cpu_target.target_context.codegen().magic_tuple()).encode())
    folder = cache_root() / "kernels" / f"{_SOURCE_HASH}-{cpu.hexdigest()[:8]}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        folder = Path(tempfile.mkdtemp(prefix="replicate-kernels-"))
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder
