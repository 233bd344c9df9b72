"""The CPU's ways of running a formula: in machine code or interpreted, and past the caches.

Every step here is exact or correctly rounded, so NumPy's answers are matched bit for bit.
"""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tercet as tc


def on_cpu(*arrays):
    return [tc.asarray(a, device="cpu") for a in arrays]


def check(formula, *arrays):
    """`formula` takes a namespace and arrays, and gives a list, which Tercet computes together."""
    results = formula(tc, *on_cpu(*arrays))
    tc.eval(*results)
    with np.errstate(all="ignore"):
        for result, expected in zip(results, formula(np, *arrays), strict=True):
            np.testing.assert_array_equal(np.from_dlpack(result), expected, strict=True)


def numbers(seed, shape, dtype):
    return np.random.default_rng(seed).uniform(-100, 100, shape).astype(np.int64).astype(dtype)


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "int64", "float16", "int8"])
@pytest.mark.parametrize("alive", [3, 8, 12, 40])
def test_more_live_values_than_registers(dtype, alive):
    def formula(xp, x, y):
        terms = [x * y + i for i in range(alive)]
        conditions = [term > y for term in terms]
        total = x
        for term in terms:
            total = total - term
        for condition, term in zip(conditions, reversed(terms), strict=True):
            total = xp.where(condition, total + term, xp.minimum(total, term))
        return [total, terms[1], conditions[0]]

    check(formula, numbers(0, 2500, dtype), numbers(1, 2500, dtype))


@pytest.mark.parametrize("shapes", ["ll", "ls", "sl", "ss"])
def test_each_input_may_be_constant_along_a_tile(shapes):
    def formula(xp, x, y, z):
        chosen = xp.where((x < y) ^ (x > 3), xp.sqrt(xp.abs(x)), -y / 3)
        return [chosen + z, xp.astype(x * y, xp.int64) + xp.astype(z, xp.int64)]

    x, y = (numbers(i, (5, 2100 if s == "l" else 1), "float32") for i, s in enumerate(shapes))
    check(formula, x, y, numbers(2, (5, 2100), "float32"))


@pytest.mark.parametrize("wide", ["float64", "int64", "uint64"])
@pytest.mark.parametrize("narrow", ["float32", "uint32", "float16", "int16", "uint8"])
def test_conditions_choose_among_lanes_of_another_width(wide, narrow):
    def formula(xp, a, b, x, y, given):
        # The division of integers ends a chain, so conditions also pass through memory.
        odd = xp.astype(a < b, xp.int32) // xp.astype(xp.where(given, 1, 2), xp.int32) > 0
        return [
            xp.where((x <= y) ^ given, a, b),
            xp.where((a < b) ^ odd, x, y),
            xp.astype(x, xp.float64) + xp.astype(a, xp.float64),
            (a != b) & (x > y),
        ]

    a, b, x, y = (numbers(i, 1500, dtype) for i, dtype in enumerate([wide, wide, narrow, narrow]))
    check(formula, a, b, x, y, numbers(4, 1500, "int32") > 0)


@pytest.mark.parametrize("values", [3, 4, 9])
def test_polynomials_beside_other_live_values(values):
    """Their steps are exact here. Many of them give a chain the widest banks that it can have."""

    def formula(xp, x, y):
        terms = [y + i for i in range(values)]
        total = xp.exp2(x) + xp.exp2(x + 1) + xp.exp2(x + 2)
        for first, second in zip(terms, reversed(terms), strict=True):
            chosen = first > total
            total = xp.where(chosen, total, second) + xp.where(chosen, first, total)
        return [total]

    check(formula, numbers(0, 2500, "float32") % 8, numbers(1, 2500, "float32"))


@pytest.mark.parametrize("dtype", ["uint8", "int8", "uint16", "int16", "float16", "bool"])
@pytest.mark.parametrize("columns", [slice(None), slice(1, None), slice(None, None, 2)])
def test_narrow_elements_in_place_and_through_registers(dtype, columns):
    def formula(xp, x, y):
        x, y = x[:, columns], y[:, columns]
        shared = x * y
        return [shared, shared + x, x < y, xp.astype(x, xp.float64) * 2]

    check(formula, numbers(0, (3, 4160), dtype), numbers(1, (3, 4160), dtype))


@pytest.mark.parametrize("shape", [(2**21 + 77,), (1031, 2051)])
def test_results_past_the_caches(shape):
    def formula(xp, x):
        x = x[..., 1:]
        reused = x * 3 + 1
        narrow = [x < 3, xp.astype(x, xp.float16) + 1]
        return [reused, reused * reused, xp.astype(x, xp.complex64) * 1j + 2, *narrow]

    check(formula, numbers(0, shape, "float32"))


@pytest.mark.parametrize("dtype", ["uint32", "uint64", "int32", "int64"])
def test_division_by_one_divisor(dtype):
    info = np.iinfo(dtype)
    generator = np.random.default_rng(0)
    powers = [2**bits + step for bits in range(1, info.bits) for step in (-1, 0, 1)]
    edges = [n for n in [info.min, -7, 0, *powers, info.max] if info.min <= n <= info.max]
    random = generator.integers(info.min, info.max, 2100, dtype, endpoint=True)
    divisors = np.array(edges, dtype)
    check(lambda _xp, a, b: [a // b, a % b], np.append(random, divisors), divisors[:, None])


@pytest.mark.parametrize("dtype", ["float32", "float64", "int64"])
def test_rows_of_every_short_length(dtype):
    for length in [*range(2, 19), 31, 32, 33, 70]:
        x = numbers(length, (77, length), dtype)
        check(lambda xp, x: [xp.sum(x, axis=1), xp.max(x, axis=1)], x)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_nan_wins_at_each_place_of_a_short_row(dtype):
    for length in range(2, 35):
        x = np.tile(np.where(np.eye(length + 1, length), np.nan, 1).astype(dtype), (17, 1))
        check(lambda xp, x: [xp.max(x, axis=1), xp.min(x, axis=1), xp.prod(x, axis=1)], x)


def test_equal_rows_have_equal_sums():
    for length in (*range(2, 35), 45):
        row = np.random.default_rng(length).random(length, np.float32)
        (rows,) = on_cpu(np.tile(row, (1003, 1)))
        assert np.unique(np.from_dlpack(tc.sum(rows, axis=1))).size == 1


@pytest.mark.parametrize("dtype", ["uint8", "float32", "float64"])
def test_indices_that_are_nearly_consecutive(dtype):
    indices = np.arange(3000)
    indices[[21, 22, 700, 705]] = [22, 21, 705, 700]
    x = numbers(0, 3000, dtype)
    check(lambda _xp, x, wide, narrow: [x[wide], x[narrow]], x, indices, indices.astype("int32"))


FUNCTIONS = """
import sys, numpy as np, tercet as tc
bits = np.random.default_rng(0).integers(0, 2**64, 3000, np.uint64)
for dtype in ("float16", "float32", "float64"):
    values = np.append(bits.view(dtype), np.linspace(-30, 30, 3000, dtype=dtype))
    x = tc.asarray(values, device="cpu")
    results = [f(x) for f in (tc.exp, tc.log, tc.sin, tc.tanh, tc.cbrt, tc.special.erf, tc.round)]
    for result in map(np.from_dlpack, [*results, x ** tc.flip(x), x % 3, tc.atan2(x, tc.flip(x))]):
        sys.stdout.buffer.write(np.where(np.isnan(result), np.nan, result).tobytes())
"""


@pytest.mark.parametrize(
    "arguments",
    [["-c", FUNCTIONS], [Path(__file__).with_name("formulas.py"), "0", "1500"]],
    ids=["functions", "formulas"],
)
def test_machine_code_gives_the_bits_of_the_interpreter(arguments):
    def output(setting):
        environment = {**os.environ, "TERCET_CPU_JIT": setting}
        command = [sys.executable, *arguments]
        return subprocess.run(command, env=environment, capture_output=True, check=True).stdout

    interpreted = output("0")
    assert interpreted
    assert output("1") == interpreted


@pytest.mark.parametrize("dtype", ["float32", "float64", "int8", "float16"])
@pytest.mark.parametrize(
    ("columns", "streamed"), [(383, False), (384, False), (449, False), (2111, False), (777, True)]
)
def test_rows_that_start_and_end_anywhere(dtype, columns, streamed):
    rows = 2**24 // (columns * np.dtype(dtype).itemsize) + 1 if streamed else 5
    a = np.resize(numbers(0, 10007, dtype), (rows, columns + 1))
    check(lambda _xp, x: [x[:, 1:] * 3 - x[:, :-1]], a)


def test_a_ragged_result_may_replace_its_input():
    a, b = numbers(0, (1, 3), "float32"), numbers(1, (3, 1001), "float32")
    check(lambda _xp, x, y: [(x @ y) * 2 + 1], a, b)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_quotients_by_a_scalar_are_correctly_rounded(dtype):
    rng = np.random.default_rng(0)
    info = np.finfo(dtype)
    rows, digits = 1024, info.nmant + 1
    # Each row's dividends are the nearest to the divisor times a point midway between two floats.
    divisors = rng.uniform(1, 2, (rows, 1)).astype(dtype)
    divisors[:3, 0] = [1, 2 - info.eps, 1 + info.eps]
    midpoints = 2 * rng.integers(2 ** (digits - 1), 2**digits, (rows, 512)) + 1
    dividends = (midpoints.astype(np.longdouble) * divisors / 2**digits).astype(dtype)
    dividends *= rng.choice([-1, 1], dividends.shape)
    check(lambda _xp, x, y: [x / y], dividends, -divisors)

    def anywhere(values, reach):
        exponents = rng.integers(
            int(reach * (info.minexp - digits)), int(reach * info.maxexp), rows
        )
        with np.errstate(over="ignore"):
            return np.ldexp(values, exponents[:, None])

    dividends[::8, 100:104] = [0.0, -0.0, np.inf, np.nan]
    divisors[4:8, 0] = [0.0, -0.0, np.inf, np.nan]
    for reach in (0.5, 1):
        x, y = anywhere(dividends, reach), anywhere(divisors, reach)
        with np.errstate(all="ignore"):
            expected = x / y
        result = np.from_dlpack(tc.divide(*on_cpu(x, y)))
        np.testing.assert_array_equal(result, expected)
        assert (np.signbit(result) == np.signbit(expected))[~np.isnan(expected)].all()


def test_square_roots_are_correctly_rounded():
    every_significand = np.arange(0x3F800000, 0x40800000, dtype=np.uint32)
    every_exponent = np.arange(0, 2**32, 4099).astype(np.uint32)
    ends = np.array([0, 0x1F7FFFFF, 0x1F800000, 0x7F7FFFFF, 0x7F800000, 0x80000000], np.uint32)
    among_others = every_significand[: 300 * ends.size].copy()
    among_others[277::300] = ends
    for bits in (every_significand, every_exponent, among_others):
        x = bits.view(np.float32)
        with np.errstate(invalid="ignore"):
            # The sum gives the root a chain to be in.
            expected = np.sqrt(x) + np.float32(-0.0)
        result = np.from_dlpack(tc.sqrt(*on_cpu(x)) + -0.0)
        assert np.array_equal(result.view(np.uint32), expected.view(np.uint32))


@pytest.mark.parametrize("density", [0, 0.001, 0.5, 1])
@pytest.mark.parametrize("shape", [(63,), (64,), (3, 43), (400_003,)])
def test_nonzero_by_compaction(shape, density):
    mask = np.random.default_rng(0).random(shape) < density
    check(lambda xp, x: [*xp.nonzero(x), *xp.nonzero(x[..., 1:]), *xp.nonzero(x[::-1])], mask)


@pytest.mark.parametrize("dtype", ["float32", "int64", "complex128"])
def test_scatters_into_more_bins_than_the_cache_holds(dtype):
    bins, updates = 2**19 + 3, 70_001
    indices = np.random.default_rng(0).integers(-bins, bins, updates)
    indices[:500] = bins - 1
    indices[-500::2] = 5
    target, source = numbers(1, bins, dtype), numbers(2, updates, dtype)[::-1]
    sums, lasts = target.copy(), target.copy()
    np.add.at(sums, indices, source)
    lasts[indices] = source
    x, i, y = on_cpu(target, indices, source[::-1])
    np.testing.assert_array_equal(tc.scatter_reduce(x, i, y[::-1], reduce="sum"), sums)
    np.testing.assert_array_equal(tc.scatter(x, tc.astype(i, tc.int32), y[::-1]), lasts)

    i = tc.concat([i, tc.asarray([bins, -bins - 1], device="cpu")])
    y = tc.concat([y[::-1], y[:2]])
    np.testing.assert_array_equal(tc.scatter_reduce(x, i, y, reduce="sum", mode="drop"), sums)
    with pytest.raises(IndexError, match="out of range"):
        tc.scatter(x, i, y)


def test_a_crowded_bin_among_many_has_an_accurate_sum():
    bins, updates = 2**19, 2**17
    x, i, y = on_cpu(np.zeros(bins, "f"), np.full(updates, 70_000), np.full(updates, 0.1, "f"))
    assert float(tc.scatter_reduce(x, i, y, reduce="sum")[70_000]) == np.float32(0.1) * updates


@pytest.mark.parametrize("shape", [(4, 5, 195), (3, 4, 8197), (131, 151, 223)])
def test_stencils_that_are_read_in_place(shape):
    def formula(_xp, x):
        planes = x[2:, 1:-1, 1:-1] + x[:-2, 1:-1, 1:-1]
        return [planes + x[1:-1, 2:, 1:-1] * x[1:-1, :-2, 1:-1] - x[1:-1, 1:-1, 2:]]

    check(formula, numbers(0, shape, "float32"))


@pytest.mark.parametrize("dtype", ["float32", "float64", "int64", "float16", "int8"])
@pytest.mark.parametrize("length", [63, 64, 65, 127, 221, 768, 769])
def test_maps_over_short_lines(dtype, length):
    def stencil(x):
        return x[..., 2:, 1:-1] + x[..., :-2, 1:-1] - x[..., 1:-1, 2:] * x[..., 1:-1, :-2]

    def formulas(xp, x, row, column):
        inside = x[..., 1:-1, 1:-1]
        smooth = stencil(x) + inside
        return [
            [smooth],
            [stencil(x[..., ::-1, :]) * column + row],
            [smooth, xp.astype(smooth, xp.float64) + 1, xp.astype(smooth, xp.complex128)],
            [smooth, smooth > row],
            [smooth, xp.broadcast_to(column + 1, smooth.shape) * 2],
        ]

    # With so many lines, the last tile has one.
    for lines in (2, 2048 // length + 1, 70):
        shapes = [(3, lines + 2, length + 2), length, (lines, 1)]
        arrays = [numbers(seed, shape, dtype) for seed, shape in enumerate(shapes)]
        for index in range(5):
            check(lambda *operands, index=index: formulas(*operands)[index], *arrays)


def test_short_lines_written_into_their_own_array():
    a = numbers(0, (40, 131), "float32")
    (x,) = on_cpu(a.copy())
    for u in (a, x):
        for _ in range(3):
            u[1:-1, 1:-1] += u[2:, 1:-1] + u[:-2, 1:-1] - u[1:-1, 2:] - u[1:-1, :-2]
            u[:, 1:] = u[:, 1:] * 2 - u[0, 1:] + u[:, :1]
    np.testing.assert_array_equal(np.from_dlpack(x), a)


def terms_of(xp, x, y):
    """Small integers, whose sums are exact in any order."""
    return xp.where(x > y, x - y, y * 2)


@pytest.mark.parametrize("dtype", ["float32", "float64", "int32", "int64", "int8", "uint16"])
@pytest.mark.parametrize(
    "shape", [(9, 1024), (5, 1088), (7, 1031), (3, 2500), (2, 9001), (1, 70001)]
)
def test_long_rows_are_folded_as_they_are_computed(dtype, shape):
    def formula(xp, x, y):
        terms = terms_of(xp, x, y)
        signs = xp.where(terms % 2 == 0, -xp.ones_like(x), xp.ones_like(x))
        return [xp.sum(terms, axis=1), xp.min(terms, axis=1), xp.prod(signs, axis=1)]

    x, y = numbers(0, shape, dtype), numbers(1, shape, dtype)
    check(formula, x, y)
    check(lambda xp, x, y: [xp.max(terms_of(xp, x, y), axis=1)], x, y)
    check(lambda xp, x, y: [(t := terms_of(xp, x, y)), xp.sum(t, axis=1)], x, y)
    check(lambda xp, x, y: [(t := terms_of(xp, x, y)) - xp.max(t, axis=1, keepdims=True)], x, y)


@pytest.mark.parametrize("dtype", ["float32", "float64", "int64", "int8"])
@pytest.mark.parametrize(("rows", "columns"), [(2, 512), (17, 1025), (33, 1000), (5, 40003)])
@pytest.mark.parametrize("reductions", [1, 3, 5])
def test_reductions_over_all_pairs(dtype, rows, columns, reductions):
    def formula(xp, a, b):
        terms = terms_of(xp, a[..., None], b[..., None, :])
        merges = [xp.sum, xp.max, xp.min, xp.sum, xp.max][:reductions]
        return [merge(terms + i, axis=-1) for i, merge in enumerate(merges)]

    check(formula, numbers(0, rows, dtype), numbers(1, columns, dtype))
    check(formula, numbers(2, (3, rows), dtype), numbers(3, (3, columns), dtype))


@pytest.mark.parametrize("dtype", ["bfloat16", "float16", "float32", "float64"])
@pytest.mark.parametrize("merge", ["sum", "min", "max"])
def test_terms_whose_last_step_is_on_their_bits(dtype, merge):
    a = np.sign(numbers(0, (3, 4096), "float32")) * np.float32([[1], [2], [4]])
    x = tc.astype(*on_cpu(a), dtype)
    tc.eval(x)
    for terms, expected in [(x, a), (tc.copysign(x + 1, -x), np.copysign(a + 1, -a))]:
        result = getattr(tc, merge)(tc.astype(terms, tc.result_type(x, tc.float32)), axis=1)
        np.testing.assert_array_equal(np.from_dlpack(result), getattr(np, merge)(expected, axis=1))


def test_terms_that_are_the_same_along_a_row():
    def formula(xp, a, b):
        a, b = xp.broadcast_arrays(a[:, None], b)
        return [xp.sum(a * b, axis=1), xp.sum(a * a, axis=1), xp.max(a + 1, axis=1)]

    check(formula, numbers(0, 20, "float32"), numbers(1, 1100, "float32"))


@pytest.mark.parametrize("place", [0, 700, 1023, 1024, 2047, 2099])
def test_a_nan_wins_a_folded_extreme(place):
    def formula(xp, a, b):
        return [xp.max(a[:, None] - b, axis=1), xp.min(a[:, None] - b, axis=1)]

    b = numbers(1, 2100, "float32")
    b[place] = np.nan
    check(formula, numbers(0, 5, "float32"), b)
    check(formula, numbers(0, 1, "float32"), b)


@pytest.mark.parametrize("length", [600, 1024, 1100, 2100, 5000])
def test_equal_rows_have_equal_folded_sums(length):
    row = np.random.default_rng(length).random(length, np.float32)
    for count in range(5, 18):
        rows, line, ones = on_cpu(np.tile(row, (count, 1)), row, np.ones((count, 1), np.float32))
        for terms in (rows * rows, line * ones):
            assert np.unique(np.from_dlpack(tc.sum(terms, axis=1))).size == 1
