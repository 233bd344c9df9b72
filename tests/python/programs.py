"""Seeded random programs that run on NumPy or on Tercet.

Run as a script, it saves Tercet's results, so that a process with other settings can be compared.
"""

import sys

import numpy as np

import tercet as tc

SHAPES = [(6, 4, 8), (3, 50, 36), (45, 7, 19), (2, 3, 1100)]
STEPS = 14


def view(rng, xp, x, y):
    choice = rng.integers(5)
    axis = int(rng.integers(x.ndim))
    if choice == 0:
        return xp.permute_dims(x, tuple(rng.permutation(x.ndim).tolist()))
    if choice == 1:
        return xp.flip(x, axis=axis)
    if choice == 2:
        return xp.reshape(x, tuple(rng.permutation(x.shape).tolist()))
    start = int(rng.integers(x.shape[axis])) // 2
    return x[(slice(None),) * axis + (slice(start, None, int(choice) - 2),)]


def fitted(x, y):
    """The corners of two arrays that broadcast together."""
    ends = [None if 1 in pair else min(pair) for pair in zip(x.shape, y.shape, strict=True)]
    corner = tuple(slice(end) for end in ends)
    return x[corner], y[corner]


def binary(rng, xp, x, y):
    names = ["add", "subtract", "multiply", "maximum", "minimum"]
    return getattr(xp, rng.choice(names))(*fitted(x, y))


def select(rng, xp, x, y):
    x, y = fitted(x, y)
    return xp.where(x < y, x + int(rng.integers(9)), y)


def neighbours(rng, xp, x, y):
    return x[..., 1:] - x[..., :-1] if x.shape[-1] > 1 else -x


def padded(rng, xp, x, y):
    return xp.pad(x, rng.integers(0, 3, (3, 2)).tolist(), constant_values=3)


def gathered(rng, xp, x, y):
    axis = int(rng.integers(3))
    indices = rng.integers(-x.shape[axis], x.shape[axis], x.shape[axis], np.int32)
    return xp.take(x, xp.asarray(indices, device=x.device), axis=axis)


def some_axes(rng):
    return tuple(rng.permutation(3)[: rng.integers(1, 4)].tolist()) if rng.random() < 0.5 else 2


def extreme(rng, xp, x, y):
    top = getattr(xp, rng.choice(["max", "min"]))(x, axis=some_axes(rng), keepdims=True)
    return x - top if rng.random() < 0.6 else top


def total(rng, xp, x, y):
    result = xp.sum(x, axis=some_axes(rng), dtype=x.dtype, keepdims=True)
    return x + result if rng.random() < 0.6 else result


def running(rng, xp, x, y):
    return xp.cumulative_sum(x, axis=int(rng.integers(3)), dtype=x.dtype)


def rounding(rng, xp, x, y):
    x, y = fitted(x, y)
    return [x / (y * y + 1), xp.sqrt(xp.abs(x)) * 0.3, x * y + x][rng.integers(3)]


COMMON = [view, view, binary, binary, select, neighbours, padded, gathered, extreme]
# Floating sums depend on their order, so only integers take them.
OPERATIONS = {"int32": [*COMMON, total, total, running], "float32": [*COMMON, rounding, rounding]}


def run(xp, seed, dtype, device):
    """Gives the last few values of a program, and some earlier ones."""
    rng = np.random.default_rng(seed)
    shape = SHAPES[seed % len(SHAPES)]
    inputs = [rng.uniform(-9, 9, shape).astype(dtype) for _ in range(2)]
    values = [xp.asarray(a, device=device) for a in inputs]
    for _ in range(STEPS):
        x, y = values[-int(rng.integers(1, 3))], values[rng.integers(len(values))]
        values.append(rng.choice(OPERATIONS[dtype])(rng, xp, x, y))
        if rng.random() < 0.3:
            del values[rng.integers(len(values) - 1)]
            values = values if len(values) > 1 else values * 2
    results = values[-2:] + values[:-2:3]
    del values, x, y
    if xp is tc and seed % 3:
        tc.eval(*results)
    return [np.array(result) for result in results]


def run_all(xp, seeds, device):
    return {
        f"{dtype} {seed} {number}": result
        for dtype in OPERATIONS
        for seed in range(seeds)
        for number, result in enumerate(run(xp, seed, dtype, device))
    }


if __name__ == "__main__":
    path, seeds, device = sys.argv[1:]
    np.savez(path, **run_all(tc, int(seeds), device))
