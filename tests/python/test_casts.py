"""Casts between all dtypes, against NumPy and ml_dtypes."""

import ml_dtypes
import numpy as np
import pytest

import tercet as tc

from edge_values import assert_identical, edge_values, every_value, naming, random_bits
from helpers import (
    ALL_DTYPES,
    COMPLEX,
    FLOATS,
    INTEGERS,
    ML_FLOATS,
    assert_same,
    from_numpy,
    require,
    supports,
    to_numpy,
)

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

NARROW_FLOATS = [*ML_FLOATS, "float16"]


def saturated(a, dtype):
    """Floats as integers: 0 for NaN, and the nearest end if out of range. Narrow ones wrap."""
    info = np.iinfo(dtype if np.dtype(dtype).itemsize >= 4 else "int32")
    clamped = [min(max(value, info.min), info.max) for value in a.astype(np.float64).tolist()]
    return np.array([0 if np.isnan(float(v)) else int(v) for v in clamped], info.dtype).astype(
        dtype
    )


def reference_cast(a, dtype):
    if a.dtype.name in FLOATS and dtype in INTEGERS:
        return saturated(a, dtype)
    return (a.astype(np.float32) if a.dtype.name in ML_FLOATS else a).astype(dtype)


def ascending_magnitudes(dtype):
    """Each finite value from zero up, and the one that would follow in a wider range."""
    values = every_value(dtype).astype(np.float64)
    values = np.unique(np.abs(values[np.isfinite(values)]))
    return np.append(values, 2 * values[-1] - values[-2])


@pytest.mark.parametrize("source", ALL_DTYPES)
def test_every_pair_of_dtypes(device, source):
    require(device, source)
    a = edge_values(source, device)
    x = from_numpy(a, device)
    targets = ["bool", *COMPLEX] if source in COMPLEX else ALL_DTYPES
    results = {target: tc.astype(x, target) for target in targets if supports(device, target)}
    tc.eval(*results.values())
    for target, result in results.items():
        with naming(target):
            assert_identical(result, reference_cast(a, target))


@pytest.mark.parametrize("dtype", NARROW_FLOATS)
def test_every_narrow_float_widens_and_comes_back(device, dtype):
    a = every_value(dtype)
    wide = tc.astype(from_numpy(a, device), "float32")
    assert_same(wide, a.astype(np.float32))
    assert_same(tc.astype(wide, dtype), a)


@pytest.mark.parametrize("source", ["float32", "float64"])
@pytest.mark.parametrize("dtype", NARROW_FLOATS)
def test_narrowing_rounds_once_with_ties_to_even(device, source, dtype):
    """Just beside a tie, rounding float64 to float32 first would go the wrong way."""
    require(device, source)
    steps = ascending_magnitudes(dtype)
    lower, upper = steps[:-1], steps[1:]
    ties = ((lower + upper) / 2).astype(source)
    even = np.where(np.arange(ties.size) % 2 == 0, lower, upper)
    a = np.concatenate([np.nextafter(ties, 0), ties, np.nextafter(ties, np.inf)])
    expected = np.concatenate([lower, even, upper])
    result = tc.astype(from_numpy(np.stack([a, -a]), device), dtype)
    assert_same(result, np.stack([expected, -expected]).astype(dtype))


@pytest.mark.parametrize("dtype", NARROW_FLOATS)
def test_random_float32_narrows_as_in_numpy(device, dtype):
    a = random_bits(50_000, "float32")
    assert_identical(tc.astype(from_numpy(a, device), dtype), a.astype(dtype))


@pytest.mark.parametrize("source", ["int32", "uint32", "int64", "uint64"])
def test_wide_integers_round_once_to_bfloat16(device, source):
    require(device, source)
    info = np.iinfo(source)
    power = 2 ** (info.bits - 2)
    step = power >> ml_dtypes.finfo("bfloat16").nmant
    tie = power + step // 2
    pairs = [
        (tie - 1, power),
        (tie, power),
        (tie + 1, power + step),
        (tie + step - 1, power + step),
    ]
    if info.min < 0:
        pairs += [(-value, -nearest) for value, nearest in pairs]
    a, expected = np.array(pairs, source).T
    result = to_numpy(tc.astype(from_numpy(a, device), "bfloat16"))
    np.testing.assert_array_equal(result.astype(np.float64), expected.astype(np.float64))


def test_a_fused_chain_of_casts_rounds_at_each_step(device):
    a = np.linspace(-300, 300, 1001, dtype=np.float32)
    x = from_numpy(a, device)
    for dtype in ["float16", "bfloat16", "int16", "int8", "uint16", "float32"]:
        x, a = tc.astype(x, dtype), reference_cast(a, dtype)
    assert_same(x, a)
