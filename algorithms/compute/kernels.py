"""How every Numba kernel is compiled."""

import re
import zlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])

# With Numba's own switch, kernels check their indices, and `simd` checks its loads and stores too.
CHECKS_BOUNDS = bool(getattr(numba.config, "BOUNDSCHECK", False))
INLINED: Any = {"error_model": "numpy", "forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a serial loop that releases the GIL, and keep the machine code on disk if that is writable."""
    # Numba's cache notices changes to the kernel's own file only, and not to the helpers and constants it imports.
    function.__qualname__ += f"_{checksum(function.__module__):08x}{'_checked' * CHECKS_BOUNDS}"
    try:
        return cast(Function, numba.njit(function, nogil=True, error_model="numpy", cache=True))
    except RuntimeError:
        return cast(Function, numba.njit(function, nogil=True, error_model="numpy"))


def inline(function: Function) -> Function:
    """Compile a small helper that only kernels call; LLVM folds it into their loops."""
    return cast(Function, numba.njit(function, **INLINED))


@cache
def checksum(module: str) -> int:
    """Return a checksum of one of our modules and of those that it imports.

    It raises if a file is not where its name says, since stale machine code would otherwise run unnoticed.
    """
    path = Path(__file__).parents[2].joinpath(*module.split(".")[1:])
    source = (path / "__init__.py" if path.is_dir() else path.with_suffix(".py")).read_bytes()
    imported = re.findall(rb"^from (treebrush\S+) import", source, re.MULTILINE)
    return zlib.crc32(source + repr([checksum(name.decode()) for name in imported]).encode())
