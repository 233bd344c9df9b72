"""Sparse arrays, against SciPy's and against dense arithmetic."""

import operator

import numpy as np
import pytest
import scipy.sparse

import tercet as tc

from helpers import ALL_DTYPES, FLOATS, LAYOUTS, assert_same, from_numpy, require, samples

FORMATS = ["csr", "csc"]


def constructor(module, format):
    return getattr(module, f"{format}_array")


def dense_sample(shape, seed=0, density=0.3):
    """Powers of two and zeros, whose sums, products and quotients are exact."""
    rng = np.random.default_rng(seed)
    values = rng.choice(np.array([-4, -1, 1, 2], np.float32), shape)
    return np.where(rng.random(shape) < density, values, np.float32(0))


def skewed_sample(seed):
    """One long row, some short ones and many empty ones."""
    rng = np.random.default_rng(seed)
    rows = np.concatenate([np.full(20_000, 17), rng.integers(0, 900, 5000)])
    columns = rng.integers(0, 30_000, rows.size) // np.where(rows == 17, 1, 1000)
    matrix = scipy.sparse.csr_array(
        (np.ones(rows.size, np.float32), (rows.astype(np.int32), columns.astype(np.int32))),
        shape=(20_000, 30_000),
    )
    matrix.data += 9 * seed
    return matrix


def on(device, matrix, dtype=None):
    return constructor(tc.sparse, matrix.format)(matrix, dtype=dtype, device=device)


def assert_same_pattern(x, matrix):
    assert (x.format, x.shape, x.nnz) == (matrix.format, matrix.shape, matrix.nnz)
    assert np.array_equal(x.indptr, matrix.indptr)
    assert np.array_equal(x.indices, matrix.indices)


def assert_same_matrix(x, matrix):
    matrix.sum_duplicates()
    assert_same_pattern(x, matrix)
    assert_same(x.data, matrix.data)


def check_elementwise(op, x, y, a, b):
    """`a` and `b` are dense, with the elements of `x` and `y`. Zeros that result stay stored."""
    union = op in (operator.add, operator.sub)
    stored = (a != 0) | (b != 0) if union else (a != 0) & (b != 0)
    result = op(x, y)
    assert_same_pattern(result, constructor(scipy.sparse, x.format)(stored))
    if x.format == "csc":
        a, b, stored = a.T, b.T, stored.T
    assert_same(result.data, op(a[stored], b[stored]))


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("shape", [(9, 14), (1, 1), (0, 3), (3, 0)], ids=str)
def test_from_dense_and_back(device, format, shape):
    a = dense_sample(shape)
    matrix = constructor(scipy.sparse, format)(a)
    x = constructor(tc.sparse, format)(from_numpy(a, device))
    assert x.device == device
    assert_same_matrix(x, matrix)
    assert_same(x.toarray(), a)
    assert_same_matrix(x.T, matrix.T)
    assert_same_matrix(x.tocsr(), matrix.tocsr())
    assert_same_matrix(x.tocsc(), matrix.tocsc())
    assert np.array_equal(x.row, matrix.tocoo().row)
    assert np.array_equal(x.col, matrix.tocoo().col)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("count", [1, 60, 9000])
def test_from_shuffled_and_repeated_entries(device, format, count):
    # Rows 2**15 apart have equal flat positions when those are held in 32 bits.
    rows = (samples(count, "int32", 1, low=0, high=3) << 15) + samples(count, "int32", 2, low=0)
    columns = 2**17 - 1 - samples(count, "int32", 3, low=0, high=99)
    entries = samples(count, "int32").astype(np.float32), (rows, columns)
    for shape in (None, (2**17, 2**17)):
        x = constructor(tc.sparse, format)(entries, shape, device=device)
        assert_same_matrix(x, constructor(scipy.sparse, format)(entries, shape))


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("index_dtype", ["uint8", "int32", "int64"])
def test_from_unsorted_parts_with_repeats_and_stored_zeros(device, format, index_dtype):
    require(device, index_dtype)
    data = np.array([2, 3, 0, 5, -1, 1], np.float32)
    parts = data, np.array([2, 1, 0, 1, 3, 3], index_dtype), np.array([0, 2, 2, 4, 6], index_dtype)
    x = constructor(tc.sparse, format)(tuple(from_numpy(part, device) for part in parts))
    assert_same_matrix(x, constructor(scipy.sparse, format)(parts))
    assert x.indices.dtype == (tc.int64 if index_dtype == "int64" else tc.int32)


@pytest.mark.parametrize("op", [operator.add, operator.sub, operator.mul, operator.truediv])
@pytest.mark.parametrize("left", FORMATS)
@pytest.mark.parametrize("right", FORMATS)
def test_arithmetic(device, op, left, right):
    for densities in [(0.4, 0.4), (1, 0.1), (0, 0.3), (0.3, 0), (0, 0)]:
        a, b = (dense_sample((9, 14), seed, density) for seed, density in enumerate(densities))
        x = on(device, constructor(scipy.sparse, left)(a))
        y = on(device, constructor(scipy.sparse, right)(b))
        check_elementwise(op, x, y, a, b)


@pytest.mark.parametrize("dtype", ALL_DTYPES)
def test_every_dtype(device, dtype):
    require(device, dtype)
    a, b = (np.abs(dense_sample((9, 14), seed)) for seed in (0, 1))
    x, y = (on(device, scipy.sparse.csr_array(dense), dtype) for dense in (a, b))
    a, b = a.astype(dtype), b.astype(dtype)
    check_elementwise(operator.add, x, y, a, b)
    wide = np.float64 if dtype in FLOATS else dtype
    assert_same(x @ from_numpy(b[0], device), (a.astype(wide) @ b[0].astype(wide)).astype(dtype))


def test_dtypes_and_index_dtypes_are_promoted(device):
    require(device, "int64")
    a, b = dense_sample((9, 14)).astype(np.int32), dense_sample((9, 14), 1)
    x, y = scipy.sparse.csr_array(a), scipy.sparse.csr_array(b)
    y.indices, y.indptr = y.indices.astype(np.int64), y.indptr.astype(np.int64)
    x, y = on(device, x), on(device, y)
    check_elementwise(operator.sub, x, y, a, b)
    check_elementwise(operator.truediv, x, x, a, a)
    assert (x + y).indices.dtype == tc.int64


def test_disjoint_patterns_have_an_empty_product(device):
    a, b = np.eye(5, dtype=np.float32), np.eye(5, k=1, dtype=np.float32)
    x, y = (on(device, scipy.sparse.csr_array(dense)) for dense in (a, b))
    check_elementwise(operator.mul, x, y, a, b)
    check_elementwise(operator.add, x * y, y, a * b, b)


def test_long_and_empty_rows(device):
    a, b = skewed_sample(0), skewed_sample(1)
    x, y = on(device, a), on(device, b)
    assert_same_matrix(x + y, a + b)
    assert_same_matrix(x * y, a * b)
    assert_same_matrix(x.tocsc(), a.tocsc())
    for shape in [(30_000,), (30_000, 3)]:
        dense = dense_sample(shape, density=1)
        assert_same(x @ from_numpy(dense, device), a @ dense)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_product_with_any_layout(device, format, layout):
    a = dense_sample((9, 14))
    x = on(device, constructor(scipy.sparse, format)(a))
    for shape in [(14,), (14, 1), (14, 8), (14, 0)]:
        dense = dense_sample(shape, 1, density=1)
        assert_same(x @ from_numpy(dense, device, layout), a @ dense)


@pytest.mark.parametrize("shape", [(3, 4), (0, 4), (3, 0)], ids=str)
def test_product_without_entries(device, shape):
    x = on(device, scipy.sparse.csr_array(shape, dtype=np.float32))
    infinities = np.full(shape[1], np.inf, np.float32)
    assert_same(x @ from_numpy(infinities, device), np.zeros(shape[0], np.float32))


def test_only_stored_entries_meet_an_infinity(device):
    parts = (
        np.array([2, 0, 3], np.float32),
        np.array([1, 0, 0], np.int32),
        np.array([0, 1, 1, 2, 3], np.int32),
    )
    x = tc.sparse.csr_array(parts, device=device)
    expected = np.array([10, 0, np.nan, np.inf], np.float32)
    dense = np.array([np.inf, 5], np.float32)
    assert_same(x @ from_numpy(dense, device), expected)
    assert_same(x @ from_numpy(np.stack([dense] * 3, 1), device), np.stack([expected] * 3, 1))


@pytest.mark.parametrize(
    ("indices", "indptr", "message"),
    [
        ([0, 3], [0, 1, 2], r"indices\[1\] is 3"),
        ([-1, 0], [0, 1, 2], r"indices\[0\] is -1"),
        ([0, 1], [1, 1, 2], "indptr runs from 1 to 2"),
        ([0, 1], [0, 1, 3], "indptr runs from 0 to 3"),
        ([0, 1], [0, 5, 2], "indptr falls from 5 to 2"),
        ([0, 1], [0, 2], "indptr has shape"),
        ([0], [0, 1, 2], "indices has shape"),
    ],
)
def test_bad_parts(device, indices, indptr, message):
    with pytest.raises(ValueError, match=f"csr_array: {message}"):
        tc.sparse.csr_array(([1.0, 2.0], indices, indptr), (2, 3), device=device)


def test_bad_input(device):
    with pytest.raises(ValueError, match=r"csc_array: row\[1\] is 2"):
        tc.sparse.csc_array(([1.0, 2.0], ([0, 2], [0, 1])), (2, 3), device=device)
    with pytest.raises(TypeError, match="csr_array"):
        tc.sparse.csr_array(([1.0], np.array([0.5], np.float32), [0, 1]), device=device)
    with pytest.raises(ValueError, match=r"csr_array.*matrix"):
        tc.sparse.csr_array(tc.ones(3, device=device))
    x = on(device, scipy.sparse.csr_array(dense_sample((2, 3), density=1)))
    with pytest.raises(ValueError, match=r"add.*\(2, 3\) and \(3, 2\)"):
        x + x.T
    for shape in [(), (2,), (3, 1, 1)]:
        with pytest.raises(ValueError, match="matmul"):
            x @ tc.ones(shape, device=device)
    with pytest.raises(ValueError, match="with_data"):
        x.with_data(tc.ones(5, device=device))
