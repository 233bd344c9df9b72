"""Distinct values, membership and searching."""

import pickle

import array_api_strict as strict
import numpy as np
import pytest

import tercet as tc

from helpers import (
    ALL_DTYPES,
    LAYOUTS,
    ML_FLOATS,
    REAL_DTYPES,
    assert_same,
    from_numpy,
    require,
    samples,
    supports,
    to_numpy,
)

SHAPES = [(3, 47), (), (0,), (1,), (2, 0, 3), (2, 3, 4), (2500,)]


def cases(device, dtypes, on_gpu):
    """Dtypes, shapes and layouts: all the pairs of the first two, or a few where kernels cost."""
    everything = device == tc.Device("cpu")
    for i, dtype in enumerate(dtypes if everything else on_gpu):
        for j, shape in enumerate(SHAPES if everything else SHAPES[:1]):
            if supports(device, dtype):
                yield dtype, shape, LAYOUTS[(i + j) % len(LAYOUTS)]


def repeating(shape, dtype, seed=0):
    """Few distinct values; for floats also NaN, infinities and both zeros."""
    rng = np.random.default_rng(seed)
    if np.dtype(dtype).kind in "biu":
        return samples(shape, dtype, seed)
    pool = np.array([np.nan, -np.inf, np.inf, -0.0, 0.0, -2, -0.5, 1, 3])
    if np.dtype(dtype).kind == "c":
        pool = np.array([complex(a, b) for a in pool[1:7] for b in pool[3:7]] + [np.nan])
    return np.asarray(rng.choice(pool, shape)).astype(dtype)


def widened(a):
    """The same values in a dtype that NumPy sorts and the standard has."""
    return a.astype("float32") if a.dtype.name in [*ML_FLOATS, "float16"] else a


def test_unique_agrees_with_the_standard(device):
    for dtype, shape, layout in cases(device, ALL_DTYPES, ["int8", "float32", "complex64"]):
        a = repeating(shape, dtype)
        x = from_numpy(a, device, layout)
        oracle = strict.unique_all(strict.asarray(widened(a)))
        expected = {name: np.from_dlpack(part) for name, part in oracle._asdict().items()}
        expected["values"] = expected["values"].astype(dtype)
        assert_same(tc.unique_values(x), expected["values"])
        for name in ["unique_all", "unique_counts", "unique_inverse"]:
            result = getattr(tc, name)(x)
            assert result._fields == getattr(strict, name)(strict.ones(1))._fields
            for field, part in result._asdict().items():
                assert_same(part, expected[field])


def test_unique_results_pickle():
    values, counts = pickle.loads(pickle.dumps(tc.unique_counts(tc.asarray([4, 4, 1]))))
    assert (values.tolist(), counts.tolist()) == ([1, 4], [1, 2])


def test_a_nan_in_either_part_is_distinct(device):
    a = np.array([complex(1, np.nan), 1, complex(1, np.nan), 1, np.nan, np.nan], "complex64")
    x = from_numpy(a, device)
    assert sorted(tc.unique_counts(x).counts.tolist()) == [1, 1, 1, 1, 2]
    assert tc.isin(x, x).tolist() == [False, True, False, True, False, False]


def test_isin_agrees_with_numpy(device):
    for dtype, shape, layout in cases(device, ALL_DTYPES, ["bool", "uint8", "float32"]):
        a = repeating(shape, dtype)
        for members in [repeating((2, 3), dtype, seed=1), repeating(0, dtype)]:
            x, y = from_numpy(a, device, layout), from_numpy(members, device, layout)
            assert_same(tc.isin(x, y), np.isin(widened(a), widened(members)))
            assert_same(tc.isin(y, x, invert=True), ~np.isin(widened(members), widened(a)))


def test_isin_of_numbers_and_mixed_dtypes(device):
    x = from_numpy(np.array([-1, 2, 300], "int16"), device)
    assert tc.isin(x, 2).tolist() == [False, True, False]
    assert (tc.isin(300, x).item(), tc.isin(2**20, x).item()) == (True, False)
    small = from_numpy(np.array([255, 44, 2], "uint8"), device)
    assert tc.isin(x, small).tolist() == [False, True, False]
    reals = from_numpy(np.array([2.5, -1], "float32"), device)
    assert tc.isin(x, reals).tolist() == [True, False, False]


def test_isin_is_exact_for_wide_integers(device):
    require(device, "int64")
    x = from_numpy(np.array([2**62 + 1, 2**62 + 2, -1]), device)
    members = from_numpy(np.array([2**62, 2**62 + 2, 2**64 - 1], "uint64"), device)
    assert tc.isin(x, members).tolist() == [False, True, False]


@pytest.mark.parametrize("side", ["left", "right"])
def test_searchsorted_agrees_with_numpy(device, side):
    for dtype, shape, layout in cases(device, REAL_DTYPES, ["int64", "float16", "float32"]):
        values = repeating(shape, dtype)
        for length in [0, 1, 32, 45]:
            a = repeating(length, dtype, seed=1)
            order = np.argsort(widened(a)).astype("int32")
            expected = np.searchsorted(widened(a)[order], widened(values), side)
            x2 = from_numpy(values, device, layout)
            x1 = from_numpy(a[order], device, layout)
            assert_same(tc.searchsorted(x1, x2, side=side), expected)
        x1, sorter = from_numpy(a, device), from_numpy(order, device)
        assert_same(tc.searchsorted(x1, x2, side=side, sorter=sorter), expected)


def test_searchsorted_of_numbers(device):
    a = np.array([1, 3, 3, 8], "int8")
    for number in [3, 2.5, -1000, 1000, np.nan]:
        found = tc.searchsorted(from_numpy(a, device), number, side="right")
        assert_same(found, np.searchsorted(a, number, "right"))


def test_searchsorted_fuses(device):
    a = np.sort(samples(100_000, "float32"))
    values = samples((3, 70_000), "float32", seed=1)
    x1, x2 = from_numpy(a, device), from_numpy(values, device)
    before = tc.counters(device)["launches"]
    found = to_numpy(tc.searchsorted(x1, x2 * 2) + 1)
    assert tc.counters(device)["launches"] - before == 1
    np.testing.assert_array_equal(found, np.searchsorted(a, values * 2) + 1)
    total = tc.sum(tc.searchsorted(x1, x2) % 7, axis=1)
    assert_same(total, np.sum(np.searchsorted(a, values) % 7, axis=1))


def test_errors_name_the_function():
    x = tc.arange(3)
    with pytest.raises(ValueError, match=r"searchsorted: .*\(1, 3\)"):
        tc.searchsorted(x[None], x)
    with pytest.raises(ValueError, match=r"searchsorted: .*sorter has \(2,\)"):
        tc.searchsorted(x, x, sorter=x[:2])
    with pytest.raises(IndexError, match=r"searchsorted: .*3"):
        tc.searchsorted(x, x, sorter=x + 1).tolist()
    with pytest.raises(ValueError, match="searchsorted: side"):
        tc.searchsorted(x, x, side="middle")
    with pytest.raises(TypeError, match=r"searchsorted: .*no order"):
        tc.searchsorted(x, 1j)
    with pytest.raises(TypeError, match=r"isin: .*tensor"):
        tc.isin(1, 2)
