"""The values of the real elementwise functions in every dtype, against NumPy and SciPy."""

import ml_dtypes
import numpy as np
import pytest
import scipy.special

import tercet as tc

from edge_values import (
    assert_identical,
    edge_values,
    evaluated,
    every_value,
    flushes,
    is_subnormal,
    naming,
    random_bits,
    without_flushed,
)
from helpers import (
    FLOATS,
    INTEGERS,
    ML_FLOATS,
    REAL_DTYPES,
    assert_close,
    assert_same,
    from_numpy,
    require,
    samples,
    to_numpy,
)

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

COMPARISONS = ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"]
LOGIC = ["logical_and", "logical_or", "logical_xor"]
BITWISE = ["bitwise_and", "bitwise_or", "bitwise_xor", "bitwise_left_shift", "bitwise_right_shift"]
ELEMENTARY = [
    "sqrt",
    "cbrt",
    "exp",
    "exp2",
    "expm1",
    "log",
    "log2",
    "log10",
    "log1p",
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


def reference(name, *operands):
    """NumPy's result. The floats that it lacks are computed in float32 and rounded."""
    dtype = operands[0].dtype
    if dtype.name not in ML_FLOATS:
        return getattr(np, name)(*operands)
    result = getattr(np, name)(*(operand.astype(np.float32) for operand in operands))
    return result if result.dtype == bool else result.astype(dtype)


def edge_pairs(dtype, device):
    values = edge_values(dtype, device)
    return np.repeat(values, values.size), np.tile(values, values.size)


def check_exact(names, device, *operands):
    results = evaluated(names, *(from_numpy(operand, device) for operand in operands))
    for name, result in results.items():
        with naming(name):
            assert_identical(result, reference(name, *operands))


@pytest.mark.parametrize("dtype", REAL_DTYPES)
def test_arithmetic_at_the_edges(device, dtype):
    require(device, dtype)
    a, b = edge_pairs(dtype, device)
    names = ["add", "multiply", "floor_divide", "remainder"]
    check_exact(names + ["subtract"] * (dtype != "bool"), device, a, b)


@pytest.mark.parametrize("dtype", REAL_DTYPES)
def test_quotients_and_extremes_at_the_edges(device, dtype):
    require(device, dtype)
    a, b = edge_pairs(dtype, device)
    results = evaluated(
        ["divide", "maximum", "minimum"], from_numpy(a, device), from_numpy(b, device)
    )
    quotients = reference("divide", a, b)
    flushed = float(ml_dtypes.finfo(quotients.dtype).tiny) * flushes(device, quotients.dtype)
    assert_close(results["divide"], quotients, ulps=2, atol=flushed)
    assert_same(results["maximum"], reference("maximum", a, b))
    assert_same(results["minimum"], reference("minimum", a, b))


@pytest.mark.parametrize("dtype", REAL_DTYPES)
def test_comparisons_and_logic_at_the_edges(device, dtype):
    require(device, dtype)
    check_exact(COMPARISONS + LOGIC, device, *edge_pairs(dtype, device))


@pytest.mark.parametrize("dtype", REAL_DTYPES)
def test_exact_unary_functions_at_the_edges(device, dtype):
    require(device, dtype)
    names = "abs square floor ceil trunc isnan isinf isfinite signbit logical_not real imag conj"
    if dtype != "bool":
        names += " negative positive sign round"
    check_exact(names.split(), device, edge_values(dtype, device))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_rounding_of_ties_and_their_neighbours_at_every_exponent(device, dtype):
    require(device, dtype)
    near_powers = (2.0 ** np.arange(66)[:, None] + np.arange(-1, 2, 0.5)).astype(dtype).ravel()
    ties = near_powers[near_powers > 0]
    a = np.concatenate([np.nextafter(ties, 0), ties, np.nextafter(ties, np.inf)])
    check_exact(["floor", "ceil", "trunc", "round"], device, np.stack([a, -a]))


@pytest.mark.parametrize("dtype", ["bool", *INTEGERS])
def test_bits_at_the_edges(device, dtype):
    require(device, dtype)
    a, b = edge_pairs(dtype, device)
    check_exact(BITWISE, device, a, b)
    check_exact(["bitwise_invert"], device, a)


@pytest.mark.parametrize("dtype", FLOATS)
def test_copysign_and_nextafter(device, dtype):
    require(device, dtype)
    a, b = edge_pairs(dtype, device)
    results = evaluated(["copysign", "nextafter"], from_numpy(a, device), from_numpy(b, device))
    assert_identical(results["copysign"], np.copysign(a, b))
    assert_same(results["nextafter"], np.nextafter(a, b))


@pytest.mark.parametrize("dtype", ["int32", "uint32", "int64", "uint64"])
def test_random_integer_division(device, dtype):
    require(device, dtype)
    a, b = random_bits(20_000, dtype, 1), random_bits(20_000, dtype, 2)
    b = b >> samples(b.shape, dtype, low=0, high=8 * b.itemsize - 1)
    check_exact(["floor_divide", "remainder"], device, a, b)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_float_remainder_is_exact_for_any_quotient(device, dtype):
    require(device, dtype)
    divisors = samples(5000, dtype, 3)
    multiples = divisors * np.arange(5000, dtype=dtype)
    a = without_flushed(np.concatenate([random_bits(5000, dtype, 1), multiples]), device)
    b = without_flushed(np.concatenate([random_bits(5000, dtype, 2), divisors]), device)
    if flushes(device, dtype):  # There, a division that leaves a subnormal comes out even.
        a[is_subnormal(np.fmod(a, b))] = 0
    x, y = from_numpy(a, device), from_numpy(b, device)
    assert_identical(x % y, a % b)
    assert_close(x // y, a // b, ulps=2)
    assert_same((x // y)[5000:], (a // b)[5000:])


@pytest.mark.parametrize("dtype", INTEGERS)
def test_integer_powers_wrap_and_negative_ones_are_cut_toward_zero(device, dtype):
    require(device, dtype)
    a, b = edge_pairs(dtype, device)
    of_negative = np.where((a == 1) | (a == -1), a ** (b & 1), 0)
    expected = np.where(b < 0, of_negative, a ** np.maximum(b, 0))
    assert_same(from_numpy(a, device) ** from_numpy(b, device), expected)


@pytest.mark.parametrize("exponent", [0, 1, 2, 3, 0.5, -1, 2.5])
def test_plain_exponents_keep_the_special_cases_of_pow(device, exponent):
    a = edge_values("float32", device)
    expected = np.power(a.astype(np.float64), np.full(a.shape, exponent)).astype(np.float32)
    result = from_numpy(a, device) ** exponent
    assert_close(result, without_flushed(expected, device), atol=1e-44)
    numbers = ~np.isnan(expected)
    assert (np.signbit(to_numpy(result)) == np.signbit(expected))[numbers].all()


@pytest.mark.parametrize("dtype", ["float16", "float8_e4m3fn"])
def test_elementary_functions_of_every_narrow_float(device, dtype):
    a = every_value(dtype)
    x = from_numpy(a, device)
    results = evaluated(ELEMENTARY, x) | {"erf": tc.special.erf(x)}
    smallest_step = float(every_value(dtype)[1])
    for name, result in results.items():
        exact = (scipy.special.erf if name == "erf" else getattr(np, name))(a.astype(np.float64))
        with naming(name):
            assert_close(result, exact.astype(dtype), ulps=1, atol=smallest_step)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_exact_cubes_and_whole_powers_of_two(device, dtype):
    require(device, dtype)
    info = np.finfo(dtype)
    digits = np.arange(1, 2 ** ((info.nmant + 1) / 3), dtype=dtype)
    roots = np.outer(digits, np.exp2([info.minexp // 3 + 1, -1, 0, 30], dtype=dtype))
    roots[::2] *= -1
    assert_same(tc.cbrt(from_numpy(roots * roots * roots, device)), roots)
    powers = np.arange(info.minexp, info.maxexp, dtype="int32")
    expected = np.ldexp(np.ones(1, dtype), powers)
    assert_same(tc.exp2(from_numpy(powers.astype(dtype), device)), expected)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_logaddexp(device, dtype):
    require(device, dtype)
    a, b = edge_pairs(dtype, device)
    a, b = (np.concatenate([v, samples(999, dtype, i, -90, 90)]) for i, v in enumerate((a, b)))
    result = tc.logaddexp(from_numpy(a, device), from_numpy(b, device))
    expected = np.logaddexp(a.astype(np.longdouble), b.astype(np.longdouble)).astype(dtype)
    assert_close(result, expected, atol=2 * np.finfo(dtype).eps)


@pytest.mark.parametrize("dtype", ["int8", "uint16", "float16", "bfloat16"])
def test_each_fused_step_rounds_to_a_narrow_dtype(device, dtype):
    a, b = (samples(500, dtype, seed, 1, 120) for seed in (1, 2))
    x, y = from_numpy(a, device), from_numpy(b, device)
    assert_same((x * y * y + x) % y - x * x, (a * b * b + a) % b - a * a)


def test_clip(device):
    a = np.array([[-5, 0.5, 9, np.nan]], np.float32)
    low = np.array([[0], [1], [np.nan]], np.float32)
    x = from_numpy(a, device)
    assert_same(tc.clip(x), a)
    assert_same(tc.clip(x, max=2), np.clip(a, None, 2))
    assert_same(tc.clip(x, from_numpy(low, device), 2), np.clip(a, low, 2))
    assert_same(tc.clip(x, 3, 2), np.clip(a, 3, 2))
    bytes_ = np.array([0, 7, 255], np.uint8)
    assert_same(tc.clip(from_numpy(bytes_, device), -1, 1000), bytes_)


@pytest.mark.parametrize("dtype", ["bool", "int8", "float16", "float32", "int64", "complex64"])
def test_where(device, dtype):
    require(device, dtype)
    condition, a, b = samples((5, 1), "bool"), samples(7, dtype, 1), samples((5, 7), dtype, 2)
    result = tc.where(*(from_numpy(operand, device) for operand in (condition, a, b)))
    assert_same(result, np.where(condition, a, b))


def test_where_takes_any_condition_and_two_plain_numbers(device):
    condition = np.array([0, -0.0, 2, np.nan], np.float32)
    assert_same(tc.where(from_numpy(condition, device), 1, 0.5), np.where(condition, 1, 0.5))
