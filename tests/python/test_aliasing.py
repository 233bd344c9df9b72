"""Views see each other's writes exactly where NumPy's do."""

import copy
import math
import random

import numpy as np
import pytest

import tercet as tc

from helpers import assert_same, from_numpy, samples

DERIVATIONS = {
    "row": lambda xp, x: x[1],
    "slice": lambda xp, x: x[::-1, 1:3],
    "view of an element": lambda xp, x: x[1, 2, ...],
    "iteration": lambda xp, x: next(iter(x)),
    "reshape": lambda xp, x: xp.reshape(x, (2, 6)),
    "reshape method": lambda xp, x: x.reshape(-1),
    "T": lambda xp, x: x.T,
    "mT": lambda xp, x: x.mT,
    "permute_dims": lambda xp, x: xp.permute_dims(x, (1, 0)),
    "moveaxis": lambda xp, x: xp.moveaxis(x, 0, 1),
    "flip": lambda xp, x: xp.flip(x),
    "squeeze": lambda xp, x: xp.squeeze(xp.expand_dims(x, axis=1), axis=1),
    "contiguous already": lambda xp, x: xp.ascontiguousarray(x[1:]),
    "asarray": lambda xp, x: xp.asarray(x),
    "from_dlpack": lambda xp, x: xp.from_dlpack(x),
    "astype without a copy": lambda xp, x: xp.astype(x, x.dtype, copy=False),
    "to its own device": lambda xp, x: x.to_device(x.device),
    # These are copies.
    "copy": lambda xp, x: x.copy(),
    "copy.copy": lambda xp, x: copy.copy(x),
    "copy.deepcopy": lambda xp, x: copy.deepcopy(x),
    "copy of a broadcast": lambda xp, x: xp.broadcast_to(x[0], (2, 4)).copy(),
    "asarray with a copy": lambda xp, x: xp.asarray(x, copy=True),
    "astype": lambda xp, x: x.astype(x.dtype),
    "reshape with a copy": lambda xp, x: xp.reshape(x, (3, 4), copy=True),
    "reshape without a view": lambda xp, x: xp.reshape(x.T, (-1,)),
    "made contiguous": lambda xp, x: xp.ascontiguousarray(x.T),
    "picked": lambda xp, x: x[[0, 1, 2]],
    "positive": lambda xp, x: +x,
    "concat of one": lambda xp, x: xp.concat([x]),
    "stack of one": lambda xp, x: xp.stack([x]),
    "pad by nothing": lambda xp, x: xp.pad(x, 0),
    "max of no axes": lambda xp, x: xp.max(x, axis=()),
    "sum with a broadcast": lambda xp, x: xp.broadcast_to(x[0], (2, 4)) + 1,
}


@pytest.mark.parametrize("deferred", [False, True], ids=["stored", "deferred"])
@pytest.mark.parametrize("name", DERIVATIONS)
def test_writes_pass_both_ways_or_neither(device, name, deferred):
    def program(xp, x):
        if deferred:
            x = x * 2
        derived = DERIVATIONS[name](xp, x)
        derived += 100
        x[1] = -x[1]
        return x, derived

    a = samples((3, 4), "int32")
    for result, expected in zip(program(tc, from_numpy(a, device)), program(np, a), strict=True):
        assert_same(result, expected)


def test_a_broadcast_view_sees_writes(device):
    x = tc.zeros(2, dtype="int32", device=device)
    wide = tc.broadcast_to(x, (2, 2))
    x[0] = 5
    assert wide.tolist() == [[5, 0], [5, 0]]


def test_a_single_element_is_a_value(device):
    x = tc.asarray([1, 2, 3], dtype="int32", device=device)
    x[0], x[2] = x[2], x[0]
    middle = x[1]
    middle += 10
    assert (x.tolist(), middle.item()) == ([3, 2, 1], 12)


def test_an_overlapping_right_side_is_read_first(device):
    def program(x):
        x[1:] += x[:-1]
        x += x.T
        x[::-1] = x
        x[:, 1:] = x[:, :-1] * 2
        x -= x[0]
        x[[1, 0]] = x[:2]
        return x

    a = samples((70, 70), "int32")
    assert_same(program(from_numpy(a, device)), program(a))


def test_in_place_operators_keep_the_object(device):
    def program(x):
        original = x
        x += 3
        x -= 1
        x *= 5
        x //= 2
        x **= 2
        x %= 97
        x <<= 3
        x >>= 1
        x |= 1
        x &= 0xFD
        x ^= 6
        x @= x
        assert x is original
        return x

    a = samples((2, 2), "int32")
    assert_same(program(from_numpy(a, device)), program(a))


def test_a_write_costs_only_the_part_written(device):
    x = from_numpy(np.zeros((1000, 1000), "float32"), device)
    before = tc.memory_stats(device)["allocated_bytes"]
    for row in range(5):
        x[row] += 1
        x[row, 0] = x[row, 1] * 2
    assert tc.sum(x).item() == 5 * 1001
    assert tc.memory_stats(device)["allocated_bytes"] - before < x.nbytes


class RandomProgram:
    """Runs the same random views, writes and arithmetic on NumPy's arrays and on tensors."""

    def __init__(self, seed, device):
        self.rng = random.Random(seed)
        a = samples((4, 4, 4), "int32", seed)
        self.pairs = [(a, from_numpy(a, device))]

    def step(self):
        a, x = self.rng.choice(self.pairs)
        self.rng.choice([self.view, self.view, self.compute, self.write, self.write, self.read])(
            a, x
        )

    def subscript(self, shape):
        def entry(length):
            if self.rng.random() < 0.2:
                return self.rng.randrange(-length, length)
            if self.rng.random() < 0.5:
                return slice(None, None, self.rng.choice([1, -1]))
            return slice(self.rng.randrange(length), None, self.rng.choice([1, 2, -1]))

        return (*map(entry, shape), ...)

    def view(self, a, x):
        choice = self.rng.randrange(3)
        if choice == 0:
            key = self.subscript(a.shape)
            self.pairs.append((a[key], x[key]))
        elif choice == 1:
            order = self.rng.sample(range(a.ndim), a.ndim)
            self.pairs.append((a.transpose(order), tc.permute_dims(x, order)))
        else:
            shape = self.rng.choice([(-1,), (math.gcd(a.size, 4), -1), (-1, math.gcd(a.size, 2))])
            self.pairs.append((a.reshape(shape), tc.reshape(x, shape)))

    def partner(self, shape):
        """A pair that broadcasts to `shape`."""
        fitting = [(a, x) for a, x in self.pairs if a.shape == shape[len(shape) - a.ndim :]]
        return self.rng.choice([*fitting, (7, 7)])

    def compute(self, a, x):
        b, y = self.partner(a.shape)
        # NumPy lays a result out as its operands are, and Tercet in row-major order.
        self.pairs.append((np.array(a - b, order="C"), x - y))

    def write(self, a, x):
        key = self.subscript(a.shape) if self.rng.random() < 0.7 else ...
        b, y = self.partner(a[key].shape)
        if self.rng.random() < 0.5:
            a[key], x[key] = np.copy(b), y
        else:
            a[key] += np.copy(b).astype("int32")
            x[key] += y

    def read(self, a, x):
        assert_same(x, a)
        if len(self.pairs) > 3:
            self.pairs.pop(self.rng.randrange(len(self.pairs)))


def test_random_programs(device):
    # Each new arrangement of strides costs a GPU a kernel, and the CPU nothing.
    for seed in range(400 if device.kind == "cpu" else 4):
        program = RandomProgram(seed, device)
        try:
            for _ in range(30):
                program.step()
            for a, x in program.pairs:
                assert_same(x, a)
        except Exception as error:
            error.add_note(f"The seed is {seed}.")
            raise
