"""Seeded random cases: many on the CPU, and a few on a GPU, where each costs a compilation."""

import numpy as np

from helpers import ALL_DTYPES, LAYOUTS, from_numpy, samples, supports, to_numpy


class Case:
    """Draws the arguments of one call."""

    def __init__(self, device, seed, dtypes):
        usable = [dtype for dtype in dtypes if supports(device, dtype)]
        self.device = device
        self.rng = np.random.default_rng(seed)
        self.dtype = usable[seed % len(usable)]

    def integer(self, low, high):
        return int(self.rng.integers(low, high, endpoint=True))

    def integers(self, count, low, high):
        return tuple(self.integer(low, high) for _ in range(count))

    def choice(self, options):
        return options[self.integer(0, len(options) - 1)]

    def shape(self, min_rank=0, max_rank=3):
        rank = self.integer(min_rank, max_rank)
        return tuple(self.choice([0, 1, 1, 2, 2, 3, 3, 4, 5, 5, 6, 7]) for _ in range(rank))

    def axis(self, array):
        return self.integer(-array.ndim, array.ndim - 1)

    def array(self, shape, dtype=None):
        """Small whole numbers, so that sums of products are exact in any order."""
        dtype = np.dtype(dtype or self.dtype)
        values = samples(shape, dtype, self.integer(0, 2**30), low=-3, high=3)
        if dtype.kind in "biu":
            return values
        return np.asarray(np.round(values.astype(np.result_type(dtype, "float32")))).astype(dtype)

    def tensor(self, array):
        """In any layout, and either stored or still to be computed."""
        x = from_numpy(array, self.device, self.choice(LAYOUTS))
        return x if self.integer(0, 1) else x * True if array.dtype == bool else +x

    def operand(self, shape, dtype=None):
        array = self.array(shape, dtype)
        return array, self.tensor(array)


def cases(device, count, on_gpu=3, dtypes=ALL_DTYPES):
    """`count` cases that take the dtypes in turn; on a GPU, `on_gpu` of them, evenly spread."""
    step = 1 if device.kind == "cpu" else count // on_gpu + 1
    return [Case(device, seed, dtypes) for seed in range(0, count, step)]


def assert_fresh(result, *operands):
    """The result can be written to, and that changes no operand."""
    before = [to_numpy(x).tobytes() for x in operands]
    result[...] = 1
    assert [to_numpy(x).tobytes() for x in operands] == before
