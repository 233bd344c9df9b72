"""`diff`, and the tests for closeness and equality, against NumPy."""

import numpy as np
import pytest

import tercet as tc

from cases import assert_fresh, cases
from helpers import assert_same, from_numpy, require

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def test_diff(device):
    for case in cases(device, 100):
        a, x = case.operand(case.shape(1))
        axis, n = case.axis(a), case.integer(1, 3)
        arrays, tensors = {}, {}
        for end in case.choice([[], ["prepend"], ["append"], ["prepend", "append"]]):
            shape = list(a.shape)
            shape[axis] = case.integer(0, 2)
            arrays[end], tensors[end] = case.operand(case.choice([(), shape]))
        result = tc.diff(x, axis=axis, n=n, **tensors)
        assert_same(result, np.diff(a, n, axis, **arrays))
        assert_fresh(result, x)


def test_diff_with_a_number_and_extreme_orders(device):
    x = tc.asarray([1, 4, 9], dtype="int8", device=device)
    assert_same(tc.diff(x, prepend=0), np.array([1, 3, 5], "int8"))
    assert tc.diff(x, n=2**62).shape == (0,)
    same = tc.diff(x, n=0)
    assert same.tolist() == [1, 4, 9]
    assert_fresh(same, x)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "complex64"])
def test_isclose_at_the_edges(device, dtype):
    require(device, dtype)
    values = np.array([0, 1e-9, 1e-3, 1, 1.000001, 1.1, 2, -1, np.inf, -np.inf, np.nan], dtype)
    a, x = values[:, None], from_numpy(values, device)
    for options in [{}, {"rtol": 0.6, "atol": 0}, {"atol": np.inf, "equal_nan": True}]:
        assert_same(tc.isclose(x[:, None], x, **options), np.isclose(a, values, **options))
    assert_same(tc.isclose(x, 1), np.isclose(values, 1))


def test_integers_do_not_wrap_in_isclose(device):
    a = np.array([0, 1, 128, 255], "uint8")
    x = from_numpy(a, device)
    assert_same(tc.isclose(x[:, None], x, atol=1), np.isclose(a[:, None], a, atol=1))


def test_allclose_and_array_equal(device):
    for case in cases(device, 60, on_gpu=2):
        a, x = case.operand(case.shape(0, 2))
        b = case.choice([a, case.array(a.shape), a[None]])
        y = case.tensor(b)
        assert tc.array_equal(x, y) is np.array_equal(a, b)
        assert tc.allclose(x, y) is bool(np.all(a == b))


def test_nan_is_equal_only_if_asked(device):
    x = tc.asarray([1, np.nan], dtype="float32", device=device)
    for compare in [tc.array_equal, tc.allclose]:
        assert not compare(x, x)
        assert compare(x, x, equal_nan=True)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: tc.diff(x, n=-1), ValueError, "diff: .*negative"),
        (lambda x: tc.diff(x[0, 0]), tc.AxisError, "diff"),
        (lambda x: tc.diff(x, append=x.T), ValueError, r"diff: .*\(3, 2\)"),
        (lambda x: tc.isclose(x, x.T), ValueError, "isclose: .*broadcast"),
        (lambda x: tc.allclose(x, x.T), ValueError, "allclose: .*broadcast"),
    ],
)
def test_refusals(call, error, message):
    with pytest.raises(error, match=message):
        call(tc.ones((2, 3), device="cpu"))
