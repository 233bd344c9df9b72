"""scatter and scatter_reduce, against NumPy's `ufunc.at`."""

import numpy as np
import pytest

import tercet as tc

from helpers import (
    ALL_DTYPES,
    FLOATS,
    LAYOUTS,
    assert_close,
    assert_same,
    from_numpy,
    require,
    samples,
    to_numpy,
)

UFUNCS = {"sum": np.add, "prod": np.multiply, "mean": np.add, "min": np.minimum, "max": np.maximum}


def destinations(a, indices, src, axis):
    """The flat positions in `a` and the values that go there, in order, without those outside."""
    shape = list(a.shape)
    shape[axis] = np.broadcast_shapes(indices.shape, np.shape(src))[axis]
    indices, src = np.broadcast_to(indices, shape).astype(np.int64), np.broadcast_to(src, shape)
    inside = (indices >= -a.shape[axis]) & (indices < a.shape[axis])
    positions = np.arange(a.size).reshape(a.shape)
    return np.take_along_axis(positions, np.where(inside, indices, 0), axis)[inside], src[inside]


def replaced(a, indices, src, axis=0):
    result = a.flatten()
    for position, value in zip(*destinations(a, indices, src, axis), strict=True):
        result[position] = value
    return result.reshape(a.shape)


def reduced(a, indices, src, axis=0, reduce="sum", include_self=True):
    positions, values = destinations(a, indices, src, axis)
    wide = np.float64 if a.dtype.name in FLOATS else a.dtype
    if reduce == "mean" and a.dtype.kind in "iu":
        wide = np.int64
    result, values = a.flatten().astype(wide), values.astype(wide)
    counts = np.maximum(np.bincount(positions, minlength=a.size) + include_self, 1)
    if not include_self:
        _, firsts = np.unique(positions, return_index=True)
        result[positions[firsts]] = values[firsts]
        positions, values = np.delete(positions, firsts), np.delete(values, firsts)
    with np.errstate(invalid="ignore"):
        UFUNCS[reduce].at(result, positions, values)
    if reduce == "mean":
        result = result // counts if a.dtype.kind in "iu" else result / counts
    return result.astype(a.dtype).reshape(a.shape)


def on(device, *arrays):
    return [from_numpy(a, device) for a in arrays]


def whole(shape, dtype, seed=0, high=9):
    """Whole numbers, whose sums are exact in any order."""
    return samples(shape, "int32", seed, low=-high, high=high).astype(dtype)


def indices_into(bins, shape):
    return samples(shape, "int32", seed=7, low=-bins, high=bins - 1)


@pytest.mark.parametrize("dtype", ALL_DTYPES)
def test_every_dtype(device, dtype):
    require(device, dtype)
    arrays = whole(9, dtype), indices_into(9, 14), whole(14, dtype, seed=1, high=3)
    assert_same(tc.scatter(*on(device, *arrays)), replaced(*arrays))
    for reduce in ["sum", "prod" if np.dtype(dtype).kind == "c" else "max"]:
        result = tc.scatter_reduce(*on(device, *arrays), reduce=reduce)
        assert_same(result, reduced(*arrays, reduce=reduce))


@pytest.mark.parametrize("dtype", ["int32", "float32"])
@pytest.mark.parametrize("reduce", UFUNCS)
@pytest.mark.parametrize("include_self", [True, False])
def test_every_reduction(device, dtype, reduce, include_self):
    arrays = whole((3, 12), dtype), indices_into(12, (3, 15)), whole((3, 15), dtype, seed=1)
    options = {"axis": 1, "reduce": reduce, "include_self": include_self}
    check = assert_close if (dtype, reduce) == ("float32", "mean") else assert_same
    check(tc.scatter_reduce(*on(device, *arrays), **options), reduced(*arrays, **options))


@pytest.mark.parametrize("reduce", ["min", "max"])
def test_nan_wins_and_infinities_count(device, reduce):
    a = np.array([np.nan, 1, 1, 1, 1], np.float32)
    src = np.array([2, np.nan, 3, np.inf, -np.inf], np.float32)
    arrays = a, np.array([0, 1, 1, 2, 3], np.int32), src
    for include_self in (True, False):
        options = {"reduce": reduce, "include_self": include_self}
        assert_same(tc.scatter_reduce(*on(device, *arrays), **options), reduced(*arrays, **options))


def test_narrow_dtypes_are_summed_wide(device):
    indices = np.zeros(5000, np.int32)
    arrays = np.zeros(2, np.float16), indices, np.full(5000, 0.5, np.float16)
    assert_same(tc.scatter_reduce(*on(device, *arrays)), np.array([2500, 0], np.float16))
    arrays = np.full(2, 100, np.int8), indices[:9], np.full(9, 120, np.int8)
    mean = tc.scatter_reduce(*on(device, *arrays), reduce="mean")
    assert_same(mean, np.array([118, 100], np.int8))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_any_axis_of_any_layout(device, layout, axis):
    a, shape = whole((4, 5, 6), "float32"), [4, 5, 6]
    shape[axis] = 11
    arrays = a, indices_into(a.shape[axis], shape), whole(shape, "float32", seed=1)
    tensors = [from_numpy(array, device, layout) for array in arrays]
    assert_same(tc.scatter(*tensors, axis=axis), replaced(*arrays, axis))
    assert_same(tc.scatter_reduce(*tensors, axis=axis), reduced(*arrays, axis))
    assert_same(tensors[0], a)


@pytest.mark.parametrize(
    ("index_shape", "source_shape"),
    [((1, 7, 1), (3, 7, 4)), ((3, 7, 4), (4,)), ((3, 1, 4), (7, 1)), ((1, 7, 1), ())],
)
def test_indices_and_source_broadcast(device, index_shape, source_shape):
    a, src = whole((3, 5, 4), "float32"), whole(source_shape, "float32", seed=1)
    arrays = a, indices_into(5, index_shape), src
    assert_same(tc.scatter(*on(device, *arrays), axis=1), replaced(*arrays, 1))
    assert_same(tc.scatter_reduce(*on(device, *arrays), axis=1), reduced(*arrays, 1))


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "uint32", "int64", "uint64"])
def test_indices_of_any_integer_dtype_and_a_scalar_source(device, dtype):
    require(device, dtype)
    a, indices = whole(6, "float32"), np.array([5, 0, 5, 2], dtype)
    assert_same(tc.scatter_reduce(*on(device, a, indices), 2.5), reduced(a, indices, 2.5))
    indices[1] = np.iinfo(dtype).max
    result = tc.scatter(*on(device, a, indices), 2.5, mode="drop")
    assert_same(result, replaced(a, np.array([5, 2]), 2.5))


@pytest.mark.parametrize(
    ("bins", "count", "width"), [(7, 100_000, 1), (30_000, 50_000, 1), (300, 5000, 16)]
)
def test_many_values_give_the_same_bits_every_run(device, bins, count, width):
    a, src = np.ones((bins, width), np.float32), samples((count, width), "float32", low=1)
    arrays = a, indices_into(bins, (count, 1)), src
    tensors = on(device, *arrays)
    first = tc.scatter_reduce(*tensors)
    assert_close(first, reduced(*arrays), ulps=16)
    assert_same(tc.scatter_reduce(*tensors), to_numpy(first))
    assert_same(tc.scatter(*tensors), replaced(*arrays))


@pytest.mark.parametrize("bad", [6, -7, 2**30])
def test_index_out_of_range(device, bad):
    arrays = whole(6, "float32"), np.array([0, bad, 5], np.int32), whole(3, "float32", seed=1)
    tensors = on(device, *arrays)
    for function in (tc.scatter, tc.scatter_reduce):
        with pytest.raises(IndexError, match=f"scatter.*{bad}"):
            to_numpy(function(*tensors))
    assert_same(tc.scatter(*tensors, mode="drop"), replaced(*arrays))
    options = {"reduce": "mean", "include_self": False}
    assert_same(tc.scatter_reduce(*tensors, mode="drop", **options), reduced(*arrays, **options))


def test_rank_32(device):
    ones = [1] * 15
    a, src = whole((2, *ones, 5, *ones), "int32"), whole((2, *ones, 8, *ones), "int32", seed=1)
    indices = indices_into(5, src.shape)
    expected = reduced(a.squeeze(), indices.squeeze(), src.squeeze(), axis=1).reshape(a.shape)
    assert_same(tc.scatter_reduce(*on(device, a, indices, src), axis=16), expected)


def test_empty(device):
    a, none = whole((3, 2), "float32"), np.empty((0, 2), np.int32)
    for reduce in UFUNCS:
        result = tc.scatter_reduce(*on(device, a, none), 1, reduce=reduce, include_self=False)
        assert_same(result, a)
    no_bins, some = np.empty((0, 2), np.float32), np.zeros((3, 2), np.int32)
    assert_same(tc.scatter(*on(device, no_bins, none), 1), no_bins)
    assert_same(tc.scatter(*on(device, no_bins, some), 1, mode="drop"), no_bins)
    with pytest.raises(IndexError, match="scatter"):
        to_numpy(tc.scatter(*on(device, no_bins, some), 1))


def test_bad_input(device):
    x, indices = on(device, whole((3, 4), "int32"), indices_into(3, (5, 4)))
    for error, arguments, options in [
        (ValueError, (x, indices[0], 1), {}),
        (ValueError, (x, indices[:, :3], 1), {}),
        (ValueError, (x, indices, x), {}),
        (ValueError, (x, indices, 1), {"axis": 2}),
        (ValueError, (x, indices, 1), {"reduce": "median"}),
        (ValueError, (x, indices, 1), {"mode": "clip"}),
        (TypeError, (x, indices, 0.5), {}),
        (TypeError, (x, tc.astype(indices, tc.float32), 1), {}),
        (TypeError, (tc.astype(x, tc.complex64), indices, 1), {"reduce": "max"}),
        (TypeError, (x > 0, indices, True), {"reduce": "mean"}),
    ]:
        with pytest.raises(error, match="scatter_reduce"):
            tc.scatter_reduce(*arguments, **options)
