"""How kernels are compiled and cached.

Kernels allocate nothing. They work in NumPy records, whose fields sit at fixed offsets from one pointer, so a
call costs nothing and the compiler can see that two fields never overlap.
numba mistypes `:=`, so they use none.
"""

import contextlib
import functools
import zlib
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numba.extending
import numpy as np
from numpy.typing import NDArray

from nsdist.compiled.kernel_cache import cache_folder, compiling

Record: TypeAlias = Any
Floats: TypeAlias = NDArray[np.float64]
Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {
    "cache": True,
    # Division gives inf or NaN and does not raise; raising would keep the loop over stars scalar.
    "error_model": "numpy",
    # Fused multiply-add only. The other fast-math flags would let the compiler assume that nothing is NaN.
    "fastmath": {"contract"},
    # No reference counts: they cost more than the short kernels that they would guard.
    "_nrt": False,
}
# Only compiled code calls these, and a wrapper for Python would take as long to compile as a short kernel does.
_UNWRAPPED = {"no_cfunc_wrapper": True, "no_cpython_wrapper": True}
_loaded: list[Any] = []  # machine code lives as long as its dispatcher


@contextlib.contextmanager
def _our_cache() -> Iterator[None]:
    # numba reads this setting when it decorates a function. Restoring it leaves the user's own kernels alone.
    theirs, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(cache_folder())
    try:
        yield
    finally:
        numba.config.CACHE_DIR = theirs


def _compiling(function: Callable[..., Any], variant: str = "") -> contextlib.AbstractContextManager[None]:
    return compiling(f"{function.__module__}.{function.__name__}{variant}")


def kernel(function: Function) -> Function:
    """Compile a function that other kernels call. Python cannot, but can call its `py_func`."""
    with _our_cache():
        return cast(Function, numba.njit(**_UNWRAPPED, **_OPTIONS)(function))


def inline(function: Function) -> Function:
    """Compile a small function into its callers, so that their loops can be vectorised."""
    with _our_cache():
        return cast(Function, numba.njit(forceinline=True, **_UNWRAPPED, **_OPTIONS)(function))


def plain_or_inline(function: Function) -> Function:
    """Leave a function as it is for Python, which may give it arrays, and compile it into any kernel that calls it."""
    options = {key: value for key, value in _OPTIONS.items() if key != "cache"}
    return cast(Function, numba.extending.register_jitable(forceinline=True, **options)(function))


def driver(function: Function, **options: bool) -> Function:
    """Compile a function that Python calls, always with the same types, once for a whole batch."""
    with _our_cache():
        dispatcher = numba.njit(nogil=True, no_cfunc_wrapper=True, **_OPTIONS | options)(function)

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        if not dispatcher.overloads:
            with _compiling(function):
                dispatcher.compile(tuple(numba.typeof(argument) for argument in arguments))
        return dispatcher(*arguments)

    return cast(Function, call)


def random_driver(function: Function) -> Function:
    """Compile a driver that takes a NumPy generator, which would never be freed without reference counts."""
    return driver(function, _nrt=True)


@functools.cache
def address_of(function: Callable[..., Any], takes: Any, state: np.dtype[Any]) -> int:
    """Compile ``function(argument, state) -> float``, and return the address of its machine code.

    `takes` is the argument's dtype or numba type.
    """
    argument = numba.from_dtype(takes) if isinstance(takes, np.dtype) else takes
    signature = numba.float64(argument, numba.from_dtype(state))
    if function.__closure__ or not function.__module__.startswith("nsdist."):
        # It calls a user's code, which may change, and may allocate.
        dispatcher = numba.njit(signature, error_model="numpy", no_cfunc_wrapper=True)(function)
    else:
        with _our_cache(), _compiling(function, f"{zlib.crc32(repr(state).encode()):x}"):
            dispatcher = numba.njit(signature, **_UNWRAPPED, **_OPTIONS)(function)
    _loaded.append(dispatcher)
    compiled = dispatcher.overloads[signature.args]
    return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))
