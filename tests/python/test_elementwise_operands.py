"""How elementwise functions treat their operands: promotion, broadcasting, layouts and errors."""

import itertools
import operator

import numpy as np
import pytest

import tercet as tc

from edge_values import edge_values, evaluated
from helpers import (
    LAYOUTS,
    NUMPY_DTYPES,
    assert_close,
    assert_same,
    from_numpy,
    narrowed,
    require,
    samples,
    supports,
)

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

UNARY = [
    "abs",
    "acos",
    "acosh",
    "asin",
    "asinh",
    "atan",
    "atanh",
    "bitwise_invert",
    "ceil",
    "conj",
    "cos",
    "cosh",
    "exp",
    "expm1",
    "floor",
    "imag",
    "isfinite",
    "isinf",
    "isnan",
    "log",
    "log1p",
    "log2",
    "log10",
    "logical_not",
    "negative",
    "positive",
    "real",
    "sign",
    "signbit",
    "sin",
    "sinh",
    "sqrt",
    "square",
    "tan",
    "tanh",
    "trunc",
]
COMPARISONS = ["equal", "not_equal", "less", "less_equal", "greater", "greater_equal"]
BINARY = [
    "add",
    "atan2",
    "bitwise_and",
    "bitwise_left_shift",
    "bitwise_or",
    "bitwise_right_shift",
    "bitwise_xor",
    "copysign",
    "divide",
    "equal",
    "floor_divide",
    "hypot",
    "logaddexp",
    "logical_and",
    "logical_or",
    "logical_xor",
    "multiply",
    "nextafter",
    "not_equal",
    "pow",
    "remainder",
    "subtract",
]
ORDERING = [*COMPARISONS[2:], "maximum", "minimum"]
BROADCAST_KERNELS = ["add", "subtract", "multiply", "floor_divide", "maximum", "minimum"]


def outcome(function, *operands):
    """The name of the result's dtype, or TypeError."""
    try:
        return np.dtype(function(*operands).dtype).name
    except TypeError:
        return TypeError


def assert_same_outcome(name, *operands):
    """On the CPU. Nothing is computed, since a dtype is known from the call."""
    tensors = [from_numpy(a, "cpu") if isinstance(a, np.ndarray) else a for a in operands]
    expected = outcome(getattr(np, name), *operands)
    if name in ORDERING and np.result_type(*operands).kind == "c":
        expected = TypeError
    assert outcome(getattr(tc, name), *tensors) == expected, operands


@pytest.mark.parametrize("name", UNARY)
def test_unary_result_dtypes(name):
    for dtype in NUMPY_DTYPES:
        assert_same_outcome(name, np.ones(1, dtype))


@pytest.mark.parametrize("name", BINARY + ORDERING)
def test_binary_result_dtypes(name):
    arrays = [np.ones(1, dtype) for dtype in NUMPY_DTYPES]
    for a, b in itertools.product(arrays, repeat=2):
        assert_same_outcome(name, a, b)
    for a, number in itertools.product(arrays, [True, 5, 2.5, 1j]):
        assert_same_outcome(name, a, number)
        assert_same_outcome(name, number, a)


def test_integers_become_the_widest_real_that_the_device_has(device):
    a = np.array([1, 4, 9], np.int32)
    x = from_numpy(a, device)
    assert_close(tc.sqrt(x), np.sqrt(a))
    assert_close(tc.reciprocal(x), 1 / a)
    assert_close(x**-1.0, a**-1.0)
    assert np.dtype((x * 0.5).dtype) == narrowed(device, "float64")


@pytest.mark.parametrize(
    "dtypes", [("int64", "uint64"), ("uint64", "int8"), ("uint32", "int32"), ("int8", "uint8")]
)
def test_signed_and_unsigned_integers_compare_exactly(device, dtypes):
    require(device, *dtypes)
    a, b = edge_values(dtypes[0], device)[:, None], edge_values(dtypes[1], device)
    b = np.append(b, np.array([b[-1] // 2, b[-1] // 2 + 1], b.dtype))
    results = evaluated(COMPARISONS, from_numpy(a, device), from_numpy(b, device))
    for name, result in results.items():
        assert_same(result, getattr(np, name)(a.astype(object), b.astype(object)))


@pytest.mark.parametrize("dtype", ["uint8", "int32", "uint64"])
def test_comparing_with_a_plain_integer_out_of_range(device, dtype):
    require(device, dtype)
    a, info = edge_values(dtype, device), np.iinfo(dtype)
    x = from_numpy(a, device)
    for number in [info.min - 1, info.max, min(info.max + 1, 2**63), -(2**63), 2**64 - 1]:
        for operands, arrays in [((x, number), (a, number)), ((number, x), (number, a))]:
            for name, result in evaluated(COMPARISONS, *operands).items():
                assert_same(result, getattr(np, name)(*arrays))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", ["int32", "float32", "int8"])
def test_broadcasting_in_every_layout(device, dtype, layout):
    a, b = samples((3, 1, 37, 5), dtype, 1), samples((4, 37, 1), dtype, 2)
    x, y = from_numpy(a, device, layout), from_numpy(b, device, layout)
    results = evaluated([*BROADCAST_KERNELS, "divide"], x, y)
    assert_close(results.pop("divide"), a / b, ulps=2)
    for name, result in results.items():
        assert_same(result, getattr(np, name)(a, b))


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ((), ()),
        ((), (5,)),
        ((0, 3), (1, 3)),
        ((4, 1), (0,)),
        ((2, 1, 1, 1) * 8, (1, 1, 2, 1) * 2 + (2,)),
    ],
)
def test_broadcasting_from_rank_0_to_32_and_with_no_elements(device, first, second):
    a, b = samples(first, "int32", 1), samples(second, "int32", 2)
    results = evaluated(BROADCAST_KERNELS, from_numpy(a, device), from_numpy(b, device))
    for name, result in results.items():
        assert_same(result, getattr(np, name)(a, b))


def test_mixed_dtypes_are_promoted_before_the_arithmetic(device):
    for first, second in [("int8", "uint8"), ("uint32", "int32"), ("int16", "float16")]:
        if supports(device, np.promote_types(first, second)):
            a, b = edge_values(first, device)[:, None], edge_values(second, device)
            assert_same(from_numpy(a, device) - from_numpy(b, device), a - b)


@pytest.mark.parametrize(
    ("function", "dtype", "other", "error", "message"),
    [
        (operator.sub, "bool", True, TypeError, "subtract: not defined for bool"),
        (operator.and_, "int32", 0.5, TypeError, "bitwise_and: not defined for float"),
        (operator.floordiv, "complex64", 2, TypeError, "floor_divide: not defined for complex64"),
        (operator.pow, "int32", -1, ValueError, "pow: .* negative power -1"),
        (operator.add, "uint8", 256, OverflowError, "add: 256 .* uint8"),
        (operator.add, "uint8", -1, OverflowError, "add: -1 .* uint8"),
    ],
)
def test_errors_name_the_function_and_the_cause(device, function, dtype, other, error, message):
    with pytest.raises(error, match=message):
        function(from_numpy(np.ones(2, dtype), device), other)


def test_shapes_that_do_not_broadcast_are_refused(device):
    with pytest.raises(ValueError, match=r"multiply: .*2.*3"):
        tc.ones(2, device=device) * tc.ones(3, device=device)
