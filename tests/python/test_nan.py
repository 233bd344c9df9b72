"""The functions that replace NaN or pass over it, against NumPy."""

import ml_dtypes
import numpy as np
import pytest

import tercet as tc

from cases import assert_fresh, cases
from helpers import ALL_DTYPES, COMPLEX, FLOATS, REAL_DTYPES, assert_close, assert_same

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def with_some(case, specials):
    """An array in which about a third of the elements are special, if its dtype has such."""
    a = case.array(case.shape())
    if case.dtype in FLOATS + COMPLEX:
        chosen = case.rng.random(a.shape) < 0.35
        a[chosen] = case.rng.choice(specials, np.count_nonzero(chosen))
    return a


def reference(name, a, **options):
    """NumPy's result, computed in 64 bits if `a` is real floating."""
    if a.dtype.name not in FLOATS:
        return getattr(np, name)(a, **options)
    return np.asarray(getattr(np, name)(a.astype("float64"), **options)).astype(a.dtype)


@pytest.mark.parametrize("name", ["nansum", "nanmean", "nanmin", "nanmax", "nanstd"])
def test_reductions(device, name):
    is_extreme = name in ["nanmin", "nanmax"]
    for case in cases(device, 60, on_gpu=2, dtypes=REAL_DTYPES if is_extreme else ALL_DTYPES):
        a = with_some(case, [np.nan, np.inf, -np.inf] if is_extreme else [np.nan])
        if is_extreme and a.size == 0:
            continue
        axis = case.choice([None, case.axis(a), tuple(range(1, a.ndim))]) if a.ndim else None
        options = {"axis": axis, "keepdims": case.choice([False, True])}
        if name == "nanstd":
            options["ddof"] = case.integer(0, 1)
        result = getattr(tc, name)(case.tensor(a), **options)
        compare = assert_close if name in ["nanmean", "nanstd"] else assert_same
        compare(result, reference(name, a, **options))


def test_nan_to_num(device):
    for case in cases(device, 51):
        a = with_some(case, [np.nan, np.inf, -np.inf])
        x = case.tensor(a)
        result = tc.nan_to_num(x, nan=2, neginf=-4)
        largest = float(ml_dtypes.finfo(a.dtype).max) if case.dtype in FLOATS else None
        assert_same(result, reference("nan_to_num", a, nan=2, posinf=largest, neginf=-4))
        assert_fresh(result, x)


def test_nan_to_num_in_place_and_in_each_part(device):
    a = np.array([complex(np.nan, 1), complex(2, -np.inf), complex(np.inf, np.nan)], "complex64")
    x = tc.asarray(a, device=device)
    assert tc.shares_memory(tc.nan_to_num(x, copy=False), x)
    assert_same(x, np.nan_to_num(a))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: tc.nanmin(x[:0]), ValueError, "nanmin: .*no elements"),
        (lambda x: tc.nanmax(x * 1j), TypeError, "nanmax: .*no order"),
        (lambda x: tc.nanmean(x, 2), tc.AxisError, "nanmean"),
        (lambda x: tc.nanstd(x, ddof=1, correction=1), ValueError, "nanstd: .*not both"),
    ],
)
def test_refusals(call, error, message):
    with pytest.raises(error, match=message):
        call(tc.ones((2, 3), device="cpu"))
