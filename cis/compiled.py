"""How Accord compiles its hot loops, and the bit operations that they share.

A `kernel` is called from Python: it is cached on disk and releases the GIL. A `routine` is called
only by compiled code, and `inlined` is a routine small enough to dissolve into its caller. None of
them may allocate unless it says so: without reference counts, passing arrays around costs nothing.
"""

import hashlib
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar, cast

import numpy as np
from numba import config, njit, types
from numba.extending import intrinsic
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Indices = NDArray[np.int32]
Flags = NDArray[np.uint8]
Floats = NDArray[np.float64]

Function = TypeVar("Function", bound=Callable[..., Any])


def _fingerprint(function: Callable[..., Any]) -> str:
    """A hash of the function's module and of the compiled code that the module imports."""
    module = function.__globals__
    imported = {
        value.fingerprint
        for value in module.values()
        if "fingerprint" in getattr(value, "__dict__", ()) and value.__module__ != function.__module__
    }
    return hashlib.sha256(
        _source_of(module["__spec__"].loader, module["__file__"]) + repr(sorted(imported)).encode()
    ).hexdigest()[:8]


@cache
def _source_of(loader: Any, file: str) -> bytes:
    return bytes(loader.get_data(file))


def _compile(function: Function, **flags: Any) -> Function:
    fingerprint = _fingerprint(function)
    # Numba names a cache file after the function, and misses a change to a callee in another module.
    function.__qualname__ += f"_{fingerprint}"
    compiled = njit(function, error_model="numpy", **{"no_cfunc_wrapper": True} | flags | {"cache": False})
    if flags.get("cache"):
        with suppress(RuntimeError):  # neither the package's folder nor the user's cache can be written
            compiled.enable_caching()
    compiled.fingerprint = fingerprint
    # Left alone, Numba compiles a function again for each constant that it is called with.
    specialise = compiled.get_call_template
    compiled.get_call_template = lambda arguments, keywords: specialise(
        tuple(map(types.unliteral, arguments)), keywords
    )
    return cast(Function, compiled)


def kernel(function: Function) -> Function:
    return _compile(function, cache=True, nogil=True, _nrt=False)


def allocating_kernel(function: Function) -> Function:
    return _compile(function, cache=True, nogil=True, _nrt=True)


def callback(function: Function) -> Function:
    """A kernel that other kernels may also call through a pointer."""
    return _compile(function, cache=True, nogil=True, _nrt=False, no_cfunc_wrapper=False)


def allocating_routine(function: Function) -> Function:
    return _compile(function, no_cpython_wrapper=True, _nrt=True)


def routine(function: Function) -> Function:
    return _compile(function, no_cpython_wrapper=True, _nrt=False)


def inlined(function: Function) -> Function:
    return _compile(function, no_cpython_wrapper=True, _nrt=False, forceinline=True)


def expanded(function: Function) -> Function:
    """Like `inlined`, for a routine that returns a slice: without reference counts, a call cannot."""
    return _compile(function, no_cpython_wrapper=True, _nrt=False, inline="always")


def thread_count() -> int:
    """One a core, or as many as NUMBA_NUM_THREADS says."""
    return int(config.NUMBA_NUM_THREADS)


@cache
def threads() -> ThreadPoolExecutor:
    """For running kernels side by side."""
    return ThreadPoolExecutor(thread_count(), "accord")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=threads.cache_clear)  # threads do not survive a fork


def _count_bits(_: Any, word: Any) -> Any:
    return types.int64(types.int64), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


def _lowest_bit(_: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(types.boolean, False))

    return types.int64(types.int64), emit


def _reinterpret(source: Any, target: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(target))

    return intrinsic(lambda _, value: (target(source), emit))


def _multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    signature = types.float64(types.float64, types.float64, types.float64)
    return signature, lambda context, builder, signature, arguments: builder.fma(*arguments)


multiply_add: Callable[[float, float, float], float] = intrinsic(_multiply_add)  # a * b + c, rounded once
bits_of_float: Callable[[float], int] = _reinterpret(types.float64, types.int64)
float_of_bits: Callable[[int], float] = _reinterpret(types.int64, types.float64)
count_bits: Callable[[int], int] = intrinsic(_count_bits)
lowest_bit: Callable[[int], int] = intrinsic(_lowest_bit)


@inlined
def has_bit(sets: Ints, row: int, member: int) -> int:
    """1 if the set in that row holds the member, else 0."""
    bit: int = sets[row, member >> 6] >> (member & 63) & 1
    return bit


@inlined
def flip_bit(sets: Ints, row: int, member: int) -> None:
    sets[row, member >> 6] ^= 1 << (member & 63)
