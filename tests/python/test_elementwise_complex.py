"""The elementwise functions of complex numbers, against NumPy in a higher precision."""

import numpy as np
import pytest

import tercet as tc

from edge_values import assert_identical, edge_values, evaluated
from helpers import COMPLEX, assert_close, assert_same, from_numpy, require, samples, to_numpy

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

ELEMENTARY = [
    "sqrt",
    "exp",
    "log",
    "sin",
    "cos",
    "tan",
    "asin",
    "acos",
    "atan",
    "sinh",
    "cosh",
    "tanh",
    "asinh",
    "acosh",
    "atanh",
]
NORMWISE_ULPS = 6


def wide(a):
    return a.astype(np.clongdouble)


def scattered(count, dtype, seed, octaves):
    """Numbers whose two parts each have any size within so many octaves of 1."""
    rng = np.random.default_rng(seed)
    sizes = np.exp2(rng.uniform(-octaves, octaves, (2, count)))
    real, imag = rng.choice([-1, 1], sizes.shape) * sizes
    return (real + 1j * imag).astype(dtype)


def whole_range(count, dtype, seed):
    extreme = scattered(count, dtype, seed, np.finfo(dtype).maxexp - 3)
    return np.concatenate([extreme, scattered(count, dtype, seed, 7), samples(count, dtype, seed)])


def assert_near(x, exact, ulps=NORMWISE_ULPS):
    """The error is small beside the size of the result, wherever that is well within range."""
    actual = to_numpy(x)
    info = np.finfo(actual.dtype)
    in_range = (abs(exact) > info.tiny / info.eps) & (abs(exact) < info.max)
    assert in_range.mean() > 0.5
    errors = (abs(actual - exact) / abs(exact) / info.eps)[in_range]
    assert errors.max() <= ulps, (actual[in_range][errors.argmax()], errors.max())


@pytest.mark.parametrize("dtype", COMPLEX)
def test_exact_functions(device, dtype):
    require(device, dtype)
    a = edge_values(dtype, device)
    names = [
        "negative",
        "positive",
        "conj",
        "real",
        "imag",
        "round",
        "isnan",
        "isinf",
        "isfinite",
        "logical_not",
    ]
    for name, result in evaluated(names, from_numpy(a, device)).items():
        assert_same(result, getattr(np, name)(a))
    names = ["add", "subtract", "equal", "not_equal"]
    for name, result in evaluated(
        names, from_numpy(a[:, None], device), from_numpy(a, device)
    ).items():
        assert_same(result, getattr(np, name)(a[:, None], a))


@pytest.mark.parametrize("dtype", COMPLEX)
def test_algebra_does_not_overflow_on_the_way(device, dtype):
    require(device, dtype)
    top = np.array([0.9 + 0.9j, 0.5 - 0.7j], dtype) * np.finfo(dtype).max
    a = np.concatenate([whole_range(1000, dtype, 1), top])
    b = np.concatenate([whole_range(1000, dtype, 2), top[::-1]])
    x, y = from_numpy(a, device), from_numpy(b, device)
    assert_near(x / y, wide(a) / wide(b))
    assert_near(x * y, wide(a) * wide(b))
    for name, result in evaluated(["abs", "sign", "reciprocal", "square"], x).items():
        assert_near(result, getattr(np, name)(wide(a)))


def test_division_by_zero_and_the_sign_of_special_values(device):
    a = edge_values("complex64", device)
    x = from_numpy(a, device)
    assert_same(tc.isinf(x / 0), np.isinf(a / 0))
    assert_same(tc.isnan(x / 0), np.isnan(a / 0))
    np.testing.assert_allclose(to_numpy(tc.abs(x)), np.abs(a), rtol=1e-6)
    np.testing.assert_allclose(
        to_numpy(tc.sign(x)), np.where(np.isnan(a), np.nan, np.sign(a)), 1e-6
    )


@pytest.mark.parametrize("dtype", COMPLEX)
@pytest.mark.parametrize("name", ELEMENTARY)
def test_elementary_functions_and_their_special_cases(device, name, dtype):
    require(device, dtype)
    function, reference = getattr(tc, name), getattr(np, name)
    near_branch_points = np.array([[1], [-1], [1j]], dtype) + scattered(100, dtype, 3, 30) / 2**30
    a = np.concatenate([whole_range(1000, dtype, 4), near_branch_points.ravel()])
    assert_near(function(from_numpy(a, device)), reference(wide(a)))

    edges = edge_values(dtype, device)
    actual, expected = to_numpy(function(from_numpy(edges, device))), reference(edges)
    if name == "acosh":  # The standard follows C17 here, and some C libraries do not.
        expected.imag[(edges.real == 0) & np.isnan(edges.imag)] = np.pi / 2
    # Beside an infinite or NaN part of the argument, the standard leaves some signs open.
    has_signs = np.repeat(np.isfinite(edges), 2)
    actual, expected = (v.view(edges.real.dtype) for v in (actual, expected))
    tolerance = NORMWISE_ULPS * np.finfo(dtype).eps
    np.testing.assert_allclose(abs(actual), abs(expected), rtol=tolerance)
    has_signs |= np.isfinite(expected) & (expected != 0)
    has_signs &= ~np.isnan(expected) & ~np.repeat(np.isnan(edges), 2)
    np.testing.assert_array_equal(np.signbit(actual[has_signs]), np.signbit(expected[has_signs]))


def test_functions_that_keep_their_digits_near_zero(device):
    a = scattered(2000, "complex64", 5, 12) / 2**8
    x = from_numpy(a, device)
    assert_near(tc.expm1(x), np.exp(wide(a)) - 1)
    assert_near(tc.log1p(x), np.log(1 + wide(a)))


def test_powers_and_other_logarithms(device):
    a, b = samples(500, "complex64", 6, -2, 2), samples(500, "complex64", 7, -1, 1)
    x = from_numpy(a, device)
    assert_near(x ** from_numpy(b, device), wide(a) ** wide(b))
    assert_near(tc.log2(x), np.log2(wide(a)))
    assert_near(tc.log10(x), np.log10(wide(a)))
    for exponent in [2, 3, 0.5, -1]:
        assert_near(x**exponent, wide(a) ** exponent)
    exponents = np.array([0, 2.5], np.complex64)
    assert_same(0 ** from_numpy(exponents, device), np.array([1, 0], np.complex64))


@pytest.mark.parametrize("dtype", COMPLEX)
def test_joining_parts_and_the_angle(device, dtype):
    require(device, dtype)
    a = edge_values(dtype, device)
    real, imag = from_numpy(a.real, device), from_numpy(a.imag, device)
    joined = tc.complex(real, imag)
    assert_same(joined, a)
    assert_identical(tc.imag(joined), a.imag)
    assert_close(tc.angle(joined), np.angle(a), atol=np.finfo(dtype).tiny)
    assert_close(tc.angle(real, deg=True), np.angle(a.real, deg=True))
    with pytest.raises(TypeError, match="complex: the parts have to be real"):
        tc.complex(joined, 1)


def test_exp2_and_rsqrt(device):
    a = samples(200, "complex64", low=-3, high=3)
    results = evaluated(["exp2", "rsqrt"], from_numpy(a, device))
    assert_near(results["exp2"], np.exp2(wide(a)))
    assert_near(results["rsqrt"], 1 / np.sqrt(wide(a)))
