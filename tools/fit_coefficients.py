"""Fits the polynomials and splits the constants of src/kernel/math.

Run `python tools/fit_coefficients.py` to write src/kernel/math/coefficients.hpp again.
"""

import subprocess
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mpmath as mp  # type: ignore[import-untyped]

type Real = Any

HEADER = Path(__file__).parents[1] / "src/kernel/math/coefficients.hpp"
SINGLE, WIDE = 24, 53  # The bits of precision of float32 and float64.
NODE_COUNT = 160
TOLERANCE = 0.25  # The weighted error allowed, in units of 2 ** -precision.
MARGIN = 1.01  # A reduced argument passes the end of its interval by rounding.


@dataclass(frozen=True)
class Fit:
    """A polynomial `p` for which `weight(t) * (p(t) - target(t))` is small over an interval."""

    target: Callable[[Real], Real]
    weight: Callable[[Real], Real]
    low: Real
    high: Real
    starts_with_one: bool = False


def rounded(value: Real, bits: int) -> Real:
    with mp.workprec(bits):
        return +value


def solve(samples: Sequence[tuple[Real, Real, Real]], powers: range, precision: int) -> list[Real]:
    """Weighted least squares, in which each coefficient makes up for the rounding of the lower."""
    order = powers[::-1]
    moments = [mp.fsum(w * w * t**n for t, _, w in samples) for n in range(2 * order[0] + 1)]
    lower = mp.cholesky(mp.matrix([[moments[i + j] for j in order] for i in order]))
    projected: list[Real] = []
    for row, power in enumerate(order):
        moment = mp.fsum(w * w * y * t**power for t, y, w in samples)
        known = mp.fsum(lower[row, i] * value for i, value in enumerate(projected))
        projected.append((moment - known) / lower[row, row])
    solution: dict[int, Real] = {}
    for row in reversed(range(len(order))):
        known = mp.fsum(lower[i, row] * value for i, value in solution.items())
        solution[row] = rounded((projected[row] - known) / lower[row, row], precision)
    return list(solution.values())


def shortest_polynomial(fit: Fit, precision: int) -> list[Real]:
    """Least squares at Chebyshev's nodes is within a small factor of the best in the worst case."""
    middle, radius = (mp.mpf(fit.high) + fit.low) / 2, (mp.mpf(fit.high) - fit.low) / 2
    nodes = [middle + radius * mp.cospi(mp.mpf(i + 0.5) / NODE_COUNT) for i in range(NODE_COUNT)]
    fixed = [1] if fit.starts_with_one else []
    samples = [(t, fit.target(t) - sum(fixed), fit.weight(t)) for t in nodes]
    for length in range(2, 32):
        free = solve(samples, range(len(fixed), length), precision)
        errors = (w * (mp.polyval(free[::-1], t) * t ** len(fixed) - y) for t, y, w in samples)
        if max(map(abs, errors)) < mp.ldexp(TOLERANCE, -precision):
            return fixed + free
    raise ValueError(f"no polynomial is close enough on [{fit.low}, {fit.high}]")


def relative(target: Callable[[Real], Real], low: Real, high: Real) -> Fit:
    """For a function that is 1 at 0."""
    return Fit(target, lambda t: 1 / target(t), low, high, starts_with_one=True)


def odd(function: Callable[[Real], Real], end: Real) -> Fit:
    """`function(x) = x * p(x * x)`."""
    return relative(lambda z: function(mp.sqrt(z)) / mp.sqrt(z), 0, end**2)


def odd_tail(function: Callable[[Real], Real], end: Real) -> Fit:
    """`function(x) = x + x**3 * p(x * x)`."""
    ratio = odd(function, end).target
    return Fit(lambda z: (ratio(z) - 1) / z, lambda z: z / ratio(z), 0, end**2)


def tail(function: Callable[[Real], Real], low: Real, high: Real, strictness: int = 1) -> Fit:
    """`function(x) = x + x * x * p(x)`."""
    return Fit(
        lambda x: (function(x) - x) / x**2, lambda x: strictness * x**2 / function(x), low, high
    )


def log_ratio_tail() -> Fit:
    """A power magnifies the error of this logarithm up to 745 times."""
    return Fit(
        lambda z: (2 * mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 2 - 2 * z / 3) / z**2,
        lambda z: 745 * z**2 / 2,
        0,
        (MARGIN * (3 - mp.sqrt(8))) ** 2,
    )


def erf_near_zero() -> Fit:
    """The constant term is no float, so it has 1 taken out and keeps more of its digits."""
    ratio = odd(mp.erf, 1).target
    return Fit(lambda z: ratio(z) - 1, lambda z: 1 / ratio(z), 0, 1)


def erfc_root(precision: int) -> Fit:
    """The error that counts is that of the fourth power, which vanishes beside 1 at the end."""
    floor = mp.root(mp.ldexp(TOLERANCE, -precision), 4)
    return Fit(
        lambda x: mp.root(mp.erfc(x), 4),
        lambda x: 2 * (mp.root(mp.erfc(x), 4) + floor) ** 3,
        1,
        4 if precision == SINGLE else 6,
    )


def parts(value: Real, widths: Sequence[int]) -> list[Real]:
    """Numbers of so many bits each, which add up to `value`."""
    result: list[Real] = []
    for bits in widths:
        result.append(rounded(value - mp.fsum(result), bits))
    return result


def tables(precision: int) -> Iterator[tuple[str, str, list[Real]]]:
    """The name, the meaning and the numbers of each table."""
    octave, eighth_turn = MARGIN * mp.ln2, MARGIN * mp.pi / 4
    fits = {
        "exp": ("exp(x) = p(x), to ln(2).", relative(mp.exp, -octave, octave)),
        "expm1_tail": (
            "expm1(x) = x + x^2 p(x), to ln(2) / 2.",
            tail(mp.expm1, -octave / 2, octave / 2, strictness=2),
        ),
        "log1p_tail": (
            "log(1 + x) = x + x^2 p(x), for 1 + x from sqrt(1/2) to sqrt(2).",
            tail(mp.log1p, mp.sqrt(0.5) - 1, mp.sqrt(2) - 1),
        ),
        "log_ratio_tail": (
            "log((1 + x) / (1 - x)) = 2 x + 2/3 x^3 + x^5 p(x^2), for a ratio in that range.",
            log_ratio_tail(),
        ),
        "sin": ("sin(x) = x p(x^2), to pi / 4.", odd(mp.sin, eighth_turn)),
        "cos": (
            "cos(x) = p(x^2), to pi / 4.",
            relative(lambda z: mp.cos(mp.sqrt(z)), 0, eighth_turn**2),
        ),
        "tan_tail": ("tan(x) = x + x^3 p(x^2), to pi / 4.", odd_tail(mp.tan, eighth_turn)),
        "asin_tail": ("asin(x) = x + x^3 p(x^2), to 1/2.", odd_tail(mp.asin, 0.5)),
        "atan_tail": ("atan(x) = x + x^3 p(x^2), to 1.", odd_tail(mp.atan, 1)),
        "sinh": ("sinh(x) = x p(x^2), to 1.", odd(mp.sinh, 1)),
        "tanh": ("tanh(x) = x p(x^2), to 3/4.", odd(mp.tanh, 0.75)),
        "erf_tail": ("erf(x) = x + x p(x^2), to 1.", erf_near_zero()),
        "erfc_root": ("erf(x) = 1 - p(x)^4, from 1 to 4 (single) or 6.", erfc_root(precision)),
    }
    for name, (meaning, fit) in fits.items():
        yield name, meaning, shortest_polynomial(fit, precision)

    short = [precision - (8 if precision == SINGLE else 11), precision]
    yield "ln2", "ln(2). An exponent times the first part is exact.", parts(mp.ln2, short)
    yield "log10_of_2", "log10(2), likewise.", parts(mp.log10(2), short)
    yield "two_thirds", "2/3, in two parts.", parts(mp.mpf(2) / 3, [precision] * 2)
    yield "half_pi", "pi / 2, in two parts.", parts(mp.pi / 2, [precision] * 2)
    yield (
        "quarter_turn",
        "pi / 2. Up to 2^12 (single) or 2^22 times each part but the last is exact.",
        parts(mp.pi / 2, [precision - (12 if precision == SINGLE else 22)] * 3 + [precision]),
    )


def two_over_pi_words() -> list[int]:
    """Two words of zeros, then enough bits for the largest float64."""
    with mp.workprec(1400):
        return [int(mp.ldexp(2 / mp.pi, 32 * i)) % 2**32 for i in range(-1, 39)]


def listed(numbers: Sequence[Real], digits: int) -> str:
    return "{" + ", ".join(f"{float(number):.{digits}g}" for number in numbers) + "}"


def source() -> Iterator[str]:
    yield "// Written by tools/fit_coefficients.py: change that, and run it again."
    yield "#pragma once\n\n#include <array>\n#include <cstdint>\n"
    yield '#include "kernel/math/floats.hpp"\n\nnamespace tercet::ir::coefficients {\n'
    for (name, meaning, single), (_, _, wide) in zip(tables(SINGLE), tables(WIDE), strict=True):
        yield f"/// {meaning}\ninline constexpr Constants {name} = {{"
        yield f".single = {listed(single, 9)},\n.wide = {listed(wide, 17)},\n}};\n"
    words = [f"0x{word:08x}" for word in two_over_pi_words()]
    yield "/// The bits of 2 / pi, with the point after the second word."
    yield f"inline constexpr std::array<std::uint32_t, {len(words)}> two_over_pi = {{"
    yield ", ".join(words) + "};\n\n}  // namespace tercet::ir::coefficients\n"


if __name__ == "__main__":
    mp.mp.dps = 120
    HEADER.write_text("\n".join(source()))
    subprocess.run(["clang-format", "-i", HEADER], check=True)
