"""matmul, against NumPy's."""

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
)


def whole(shape, dtype="float32", seed=0):
    """Small whole numbers, whose products add up exactly in any order."""
    parts = samples((2, *shape), "int32", seed, low=-3, high=3)
    return (parts[0] + 1j * parts[1] if np.dtype(dtype).kind == "c" else parts[0]).astype(dtype)


def check_product(device, a, b):
    assert_same(from_numpy(a, device) @ from_numpy(b, device), a @ b)


@pytest.mark.parametrize("dtype", ALL_DTYPES)
def test_every_dtype(device, dtype):
    require(device, dtype)
    a, b = whole((20, 12), dtype), whole((12, 16), dtype, seed=1)
    if dtype == "bool":
        a &= samples(a.shape, "int32") > 7
    wide = np.float64 if dtype in FLOATS else dtype
    expected = (a.astype(wide) @ b.astype(wide)).astype(dtype)
    assert_same(tc.matmul(from_numpy(a, device), from_numpy(b, device)), expected)


@pytest.mark.parametrize(("left", "right"), [("int8", "uint8"), ("bool", "float32")])
def test_dtypes_are_promoted(device, left, right):
    check_product(device, whole((20, 12), left), whole((12, 16), right, seed=1))


def test_integers_wrap(device):
    a = samples((20, 12), "int32", low=-(2**31), high=2**31 - 1)
    check_product(device, a, a.T.copy())


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((7,), (7,)),
        ((7,), (7, 5)),
        ((5, 7), (7,)),
        ((3, 5, 7), (7,)),
        ((7,), (3, 7, 5)),
        ((5, 1), (1, 6)),
        ((100, 3, 3), (100, 3, 3)),
        ((3, 20, 12), (12, 16)),
        ((20, 12), (3, 12, 16)),
        ((2, 1, 20, 12), (3, 12, 16)),
        ((131, 67), (67, 75)),
        ((2, 100_003), (100_003, 3)),
    ],
    ids=str,
)
def test_vectors_batches_and_broadcasting(device, left, right):
    check_product(device, whole(left), whole(right, seed=1))


@pytest.mark.parametrize("left", LAYOUTS)
@pytest.mark.parametrize("right", LAYOUTS)
def test_any_layout(device, left, right):
    a, b = whole((20, 12)), whole((12, 16), seed=1)
    assert_same(from_numpy(a, device, left) @ from_numpy(b, device, right), a @ b)


def test_slices_repeats_and_one_operand_twice(device):
    a = whole((3, 24, 28))
    x = from_numpy(a, device)
    assert_same(x[1:, 1:21, 3:15] @ x[:2, 2:14, 5:], a[1:, 1:21, 3:15] @ a[:2, 2:14, 5:])
    assert_same(x[::-1] @ x.mT, a[::-1] @ a.mT)
    repeated = tc.broadcast_to(x[0, 0], (20, 28))
    assert_same(repeated @ x[1].T, np.broadcast_to(a[0, 0], (20, 28)) @ a[1].T)


def test_work_before_and_after(device):
    a, b, bias = whole((20, 12)), whole((12, 16), seed=1), whole((16,), seed=2)
    x, y, z = (from_numpy(array, device) for array in (a, b, bias))
    assert_same(tc.maximum((x + 1) @ y + z, 0), np.maximum((a + 1) @ b + bias, 0))


def test_float32_keeps_its_precision(device):
    a, b = samples((64, 512), "float32", low=1), samples((512, 64), "float32", seed=1, low=1)
    exact = a.astype(np.float64) @ b
    assert_close(from_numpy(a, device) @ from_numpy(b, device), exact.astype(np.float32), ulps=16)


def test_float16_is_summed_wide(device):
    x = from_numpy(np.full((16, 10_000), 0.5, np.float16), device)
    assert_same(x @ x.T, np.full((16, 16), 2500, np.float16))


def test_nan_and_infinity_reach_only_their_row_and_column(device):
    a, b = whole((20, 12)), whole((12, 16), seed=1)
    a[19, 11], b[0, 3] = np.inf, np.nan
    with np.errstate(invalid="ignore"):
        expected = (a[:, :, None] * b).sum(axis=1)
    assert_same(from_numpy(a, device) @ from_numpy(b, device), expected)


@pytest.mark.parametrize("sides", [(2, 3, 2), (20, 12, 16)])
def test_rank_32(device, sides):
    m, k, n = sides
    a, b = whole((2, *[1] * 29, m, k)), whole((3, k, n), seed=1)
    check_product(device, a, b)


@pytest.mark.parametrize(
    ("left", "right"),
    [((0, 3), (3, 2)), ((2, 0), (0, 3)), ((0,), (0,)), ((0, 2, 3), (3, 4))],
    ids=str,
)
def test_empty(device, left, right):
    check_product(device, whole(left), whole(right))


@pytest.mark.parametrize(
    ("left", "right"), [((), (3,)), ((2, 3), (4, 2)), ((3,), (4,)), ((2, 2, 3), (3, 3, 2))], ids=str
)
def test_shapes_that_do_not_fit(device, left, right):
    with pytest.raises(ValueError, match="matmul"):
        tc.matmul(tc.ones(left, device=device), tc.ones(right, device=device))
