"""How kernels are compiled, cached and plugged together.

Kernels allocate nothing. They work in NumPy records, whose fields sit at fixed offsets from one pointer, so a
call costs nothing and the compiler can see that two fields never overlap.
"""

import contextlib
import fcntl
import functools
import hashlib
import logging
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic
from numpy.typing import NDArray

from nsdist.errors import SetupError

Record: TypeAlias = Any
Floats: TypeAlias = NDArray[np.float64]
Function = TypeVar("Function", bound=Callable[..., Any])

log = logging.getLogger(__name__)

_OPTIONS = {
    "cache": True,
    # Division gives inf or NaN and does not raise; raising would keep the loop over stars scalar.
    "error_model": "numpy",
    # Fused multiply-add only. The other fast-math flags would let the compiler assume that nothing is NaN.
    "fastmath": {"contract"},
    # No reference counts: they cost more than the short kernels that they would guard.
    "_nrt": False,
}


@functools.cache
def cache_folder() -> Path:
    """Return the folder of compiled kernels.

    Its name is a hash of every kernel's source, because numba misses edits to a callee in another file.
    """
    package = Path(__file__).parent
    sources = [package / "jit.py", package / "units.py"]
    sources += sorted([*package.glob("physics/**/*.py"), *package.glob("inference/**/*.py")])
    digest = hashlib.sha256(f"{package} {numba.__version__} {numba.config.BOUNDSCHECK}".encode())
    for source in sources:
        digest.update(source.read_bytes())
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    folder = Path(os.environ.get("NSDIST_CACHE_DIR") or user_cache / "nsdist") / digest.hexdigest()[:16]
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise SetupError(
            f"cannot keep compiled kernels in {folder}: {error.strerror}. Set NSDIST_CACHE_DIR to a writable folder"
        ) from None
    return folder


@contextlib.contextmanager
def _our_cache() -> Iterator[None]:
    # numba reads this setting when it decorates a function. Restoring it leaves the user's own kernels alone.
    theirs, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(cache_folder())
    try:
        yield
    finally:
        numba.config.CACHE_DIR = theirs


@functools.cache
def _say_once_that_kernels_compile() -> None:
    log.info("compiling kernels, which can take most of a minute; this happens once for each installation")


@contextlib.contextmanager
def _one_process_compiles(function: Callable[..., Any]) -> Iterator[None]:
    """Let one process fill the cache while the others wait, because numba's index has no lock."""
    name = f"{function.__module__}.{function.__name__}"
    compiled = cache_folder() / f"{name}.compiled"
    if compiled.exists():
        yield
        return
    with (cache_folder() / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not compiled.exists():
            _say_once_that_kernels_compile()
        yield
        compiled.touch()


def kernel(function: Function) -> Function:
    """Compile a function that other kernels call."""
    with _our_cache():
        return cast(Function, numba.njit(no_cfunc_wrapper=True, **_OPTIONS)(function))


def inline(function: Function) -> Function:
    """Compile a small function into its callers, so that their loops can be vectorised."""
    with _our_cache():
        return cast(Function, numba.njit(forceinline=True, no_cfunc_wrapper=True, **_OPTIONS)(function))


def driver(function: Function) -> Function:
    """Compile a function that Python calls, always with the same types, once for a whole batch."""
    with _our_cache():
        dispatcher = numba.njit(nogil=True, no_cfunc_wrapper=True, **_OPTIONS)(function)

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        if not dispatcher.overloads:
            with _one_process_compiles(function):
                dispatcher.compile(tuple(numba.typeof(argument) for argument in arguments))
        return dispatcher(*arguments)

    return cast(Function, call)


@functools.cache
def _compile_plug_in(function: Callable[[Record], int], record: np.dtype[Any]) -> Any:
    signature = numba.int64(numba.from_dtype(record))
    if function.__closure__:  # it wraps a user's code, which may change, and may allocate
        return numba.cfunc(signature, error_model="numpy")(function)
    with _our_cache(), _one_process_compiles(function):
        return numba.cfunc(signature, **_OPTIONS)(function)


def address_of(function: Callable[[Record], int], record: np.dtype[Any]) -> int:
    """Compile ``function(record) -> int`` and return the address that `call_address` takes.

    A driver that is handed addresses is compiled once and serves every family.
    """
    return int(_compile_plug_in(function, record).address)


@intrinsic
def call_address(typing_context: Any, address: Any, record: Any) -> Any:
    """Inside a kernel, ``call_address(address, record)`` calls a function from `address_of`."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        function_type = ir.FunctionType(ir.IntType(64), [arguments[1].type])
        return builder.call(builder.inttoptr(arguments[0], function_type.as_pointer()), [arguments[1]])

    return numba.int64(address, record), generate
