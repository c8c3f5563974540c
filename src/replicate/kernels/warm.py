"""Compile every kernel ahead of its first use."""

import pkgutil
from importlib import import_module

from replicate import kernels
from replicate.kernels.compiled import kernel


def compile_all() -> list[kernel]:
    """Compile or load every kernel, so that workers started afterwards find it on disk."""
    found = {}
    for module in pkgutil.iter_modules(kernels.__path__, f"{kernels.__name__}."):
        for member in vars(import_module(module.name)).values():
            if isinstance(member, kernel):
                found[member] = member.compiled
    return list(found)
