"""Prints a checksum of the results of each random formula on the CPU: formulas.py FIRST COUNT.

The formulas mix elementwise functions and dtypes, on rows long enough to be folded in registers.
Their reductions are exact in any order, so the interpreter has to give the same checksums.
"""

import contextlib
import random
import sys
import zlib

import numpy as np

import tercet as tc

FLOATS = "float16 bfloat16 float32 float32 float32 float64 float64"
INTEGERS = "bool int8 uint8 int16 uint16 int32 uint32 int64 uint64"
UNARY = (
    "abs negative square sign floor ceil round trunc sqrt cbrt exp log log1p sin tanh "
    "isnan isfinite logical_not bitwise_invert"
)
BINARY = (
    "add subtract multiply divide floor_divide remainder pow hypot copysign minimum maximum "
    "less less_equal equal not_equal bitwise_and bitwise_xor bitwise_left_shift bitwise_right_shift"
)


class Formula:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.dtypes = self.random.sample(f"{FLOATS} {INTEGERS}".split(), self.random.randint(1, 3))
        rows = self.random.choice([1, 3, 17, 40])
        columns = self.random.choice([7, 64, 101, 221, 383, 600, 1024, 1031, 2500, 4096, 9001])
        # Without whole matrices among the inputs, a reduction is one over all pairs.
        self.shapes = [(columns,), (rows, 1), ()] + [(rows, columns)] * self.random.choice(
            [0, 3, 3]
        )

    def input(self):
        shape = self.random.choice(self.shapes)
        margin = self.random.choice([0, 3]) if len(shape) == 2 else 0
        stored = (shape[0], margin + shape[1]) if margin else shape
        a = self.numbers.uniform(-9, 9, stored)
        if self.random.random() < 0.3:
            a *= 2.0 ** self.numbers.integers(-20, 66, stored)
        x = tc.astype(tc.asarray(a, device="cpu"), self.random.choice(self.dtypes))
        tc.eval(x)
        return x[:, margin:] if margin else x

    def reduce(self, x, keepdims):
        merges = [tc.min, tc.max] + [tc.sum, tc.prod] * tc.isdtype(x.dtype, "integral")
        axis = self.random.choice([-1, -1, -1, 0, None]) if x.ndim > 0 else None
        total = self.random.choice(merges)(x, axis=axis, keepdims=keepdims)
        # Which zero is the extreme depends on the order.
        return tc.where(total == 0, tc.zeros_like(total), total)

    def step(self, a, b, c):
        choose = self.random.choice
        steps = {
            lambda: getattr(tc, choose(UNARY.split()))(a): 5,
            lambda: getattr(tc, choose(BINARY.split()))(a, choose([b, b, b, 3])): 8,
            lambda: tc.where(a if a.dtype == tc.bool else a > 1, b, c): 3,
            lambda: choose([tc.special.erf, tc.special.gammaln, tc.special.i0])(a): 1,
            lambda: tc.astype(a, choose(self.dtypes)): 3,
            lambda: b * self.reduce(a, keepdims=True): 0.5,
        }
        return self.random.choices(list(steps), list(steps.values()))[0]()

    def results(self):
        values = [self.input() for _ in range(self.random.randint(2, 6))]
        for _ in range(self.random.choice([2, 5, 12, 40])):
            # Not every function takes every dtype.
            with contextlib.suppress(TypeError):
                values.append(self.step(*self.random.choices(values[-8:], k=3)))
        results = values[-self.random.randint(1, 5) :]
        if self.random.random() < 0.5:
            return results
        return [self.reduce(x, keepdims=False) for x in results]


def checksum(seed):
    results = Formula(seed).results()
    tc.eval(*results)
    total = 0
    for x in results:
        a = np.from_dlpack(tc.astype(x, tc.float32) if x.dtype == tc.bfloat16 else x)
        total = zlib.crc32(
            (np.where(np.isnan(a), np.nan, a) if a.dtype.kind == "f" else a).tobytes(), total
        )
    return total


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    for seed in range(first, first + count):
        print(seed, checksum(seed))
