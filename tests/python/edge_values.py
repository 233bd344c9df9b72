"""The values at which elementwise functions and casts go wrong, and strict checks of them."""

from contextlib import contextmanager

import ml_dtypes
import numpy as np

import tercet as tc

from helpers import FLOATS, assert_same, to_numpy


def edge_values(dtype, device):
    """Zeros, ends of the range, special values and a few plain ones, each once."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        info = np.iinfo(dtype)
        sizes = [0, 1, 2, 3, 7, 12, info.bits - 1, info.bits, 97, info.max // 3, info.max - 1]
        values = {info.min, info.max, *sizes, *(-size for size in sizes)}
        return np.array(sorted(value for value in values if value >= info.min), dtype)
    if dtype.kind == "c":
        parts = [0.0, -0.0, 1, -1, 2.5, -0.75, np.inf, -np.inf, np.nan]
        return np.array([complex(real, imag) for real in parts for imag in parts], dtype)
    info = ml_dtypes.finfo(dtype)
    sizes = [0.0, 0.1, 0.5, 1, 1.5, 2, 2.5, 7, 100, info.tiny, info.max, np.inf, np.nan]
    if not flushes(device, dtype):
        sizes.append(info.smallest_subnormal)
    sizes = np.array([float(size) for size in sizes])
    return np.concatenate([sizes, -sizes]).astype(dtype)


def every_value(dtype):
    """Of a dtype of 8 or 16 bits."""
    size = np.dtype(dtype).itemsize
    return np.arange(256**size).astype(f"u{size}").view(dtype)


def random_bits(count, dtype, seed=0):
    """Values from the whole range, with every exponent as likely as any other."""
    return np.frombuffer(np.random.default_rng(seed).bytes(count * np.dtype(dtype).itemsize), dtype)


def flushes(device, dtype):
    """Whether the device may take the dtype's subnormals for zero in arithmetic."""
    is_webgpu = str(device).startswith("webgpu")
    return is_webgpu and np.dtype(dtype).name in ("bfloat16", "float32", "float64")


def is_subnormal(a):
    return (a != 0) & (np.abs(a.astype(np.float64)) < float(ml_dtypes.finfo(a.dtype).tiny))


def without_flushed(a, device):
    """`a`, with zeros for the subnormals that the device may flush."""
    return np.where(is_subnormal(a), np.zeros_like(a), a) if flushes(device, a.dtype) else a


def assert_identical(x, expected):
    """As `assert_same`, but zeros have to agree in sign, and subnormals may have been flushed."""
    expected = np.asarray(expected)
    if expected.dtype.name not in FLOATS:
        assert_same(x, expected)
        return
    actual = to_numpy(x)
    if flushes(x.device, expected.dtype):
        expected = np.where(is_subnormal(expected) & (actual == 0), actual, expected)
    assert_same(x, expected)
    zeros = expected == 0
    np.testing.assert_array_equal(np.signbit(actual[zeros]), np.signbit(expected[zeros]))


def evaluated(names, *operands):
    """Each function's result, by name. Together they take far fewer kernels than one by one."""
    results = {name: getattr(tc, name)(*operands) for name in names}
    tc.eval(*results.values())
    return results


@contextmanager
def naming(case):
    """Makes a failure inside a loop say which turn it was."""
    try:
        yield
    except AssertionError as error:
        error.add_note(f"The case was {case}.")
        raise
