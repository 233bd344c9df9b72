"""Parts, windows, arbitrary strides and shared memory, against NumPy."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided, sliding_window_view

import tercet as tc

from cases import cases
from helpers import NUMPY_DTYPES, assert_same, from_numpy


def assert_all_same(tensors, arrays):
    assert type(tensors) is type(arrays)
    for x, a in zip(tensors, arrays, strict=True):
        assert_same(x, a)


def test_ravel_and_swapaxes(device):
    for case in cases(device, 40, on_gpu=2):
        a, x = case.operand(case.shape())
        assert_same(tc.ravel(x), np.ravel(a))
        if a.ndim > 0:
            axes = case.axis(a), case.axis(a)
            assert_same(tc.swapaxes(x, *axes), np.swapaxes(a, *axes))


def test_parts(device):
    for case in cases(device, 50, on_gpu=2):
        a, x = case.operand(case.shape(1))
        axis, count, places = case.axis(a), case.integer(1, 4), case.integers(2, -8, 8)
        assert_all_same(tc.array_split(x, count, axis), np.array_split(a, count, axis))
        assert_all_same(tc.split(x, places, axis), np.split(a, places, axis))
        assert_all_same(tc.unstack(x, axis=axis), np.unstack(a, axis=axis))
        if a.shape[axis] % count == 0:
            assert_all_same(tc.split(x, count, axis), np.split(a, count, axis))


def test_split_at_the_positions_in_a_tensor(device):
    a = np.arange(6, dtype="int32")
    places = tc.asarray([2], device=device)
    assert_all_same(tc.split(from_numpy(a, device), places), np.split(a, [2]))


def test_broadcast_arrays(device):
    assert tc.broadcast_arrays() == ()
    for case in cases(device, 30, on_gpu=1):
        shape = case.shape()
        shapes = [[case.choice([1, n]) for n in shape[case.integer(0, 2) :]] for _ in range(3)]
        arrays, tensors = zip(*(case.operand(shape) for shape in shapes), strict=True)
        assert_all_same(tc.broadcast_arrays(*tensors), np.broadcast_arrays(*arrays))


def test_sliding_windows(device):
    for case in cases(device, 80, dtypes=NUMPY_DTYPES):
        a, x = case.operand(case.shape(1))
        axes = case.choice([None, (case.axis(a),)])
        chosen = axes or range(a.ndim)
        window = [case.integer(0, a.shape[axis]) for axis in chosen]
        steps = case.integers(len(window), 1, 3)
        kept = [slice(None)] * a.ndim
        for axis, step in zip(chosen, steps, strict=True):
            kept[axis] = slice(None, None, step)
        expected = sliding_window_view(a, window, axes)[tuple(kept)]
        assert_same(tc.sliding_window_view(x, window, axes, step=steps), expected)


def test_two_windows_on_one_axis(device):
    a = np.arange(7, dtype="int32")
    windows = tc.sliding_window_view(from_numpy(a, device), (2, 3), (0, 0))
    assert_same(windows, sliding_window_view(a, (2, 3), (0, 0)))


def test_as_strided_of_pending_work_stays_within_it(device):
    base = np.arange(24, dtype="int32").reshape(4, 6)
    for case in cases(device, 300, on_gpu=6):
        start, shape = case.integer(0, 23), case.integers(case.integer(0, 3), 1, 4)
        steps = case.integers(len(shape), -7, 7)
        strides = [4 * step for step in steps]
        x = tc.reshape(from_numpy(base, device, "transposed") * 2, -1)[start:]
        spans = [step * (length - 1) for step, length in zip(steps, shape, strict=True)]
        if sum(min(n, 0) for n in spans) >= -start and sum(max(n, 0) for n in spans) < 24 - start:
            expected = as_strided((base * 2).ravel()[start:], shape, strides)
            assert_same(tc.as_strided(x, shape, strides) + 1, expected + 1)
        else:
            with pytest.raises(ValueError, match=r"as_strided: .* leaves a buffer of 24"):
                tc.as_strided(x, shape, strides)


def test_as_strided_without_strides(device):
    a = np.arange(12, dtype="int32").reshape(3, 4)
    x = from_numpy(a, device)
    assert_same(tc.as_strided(x, (2, 5)), as_strided(a, (2, 5)))
    assert_same(tc.as_strided(x.T, (2, 2)), as_strided(a.T, (2, 2)))
    assert_same(tc.as_strided(x.T), a.T)


ALIASES = {
    "ravel": lambda xp, x: xp.ravel(x[1:]),
    "ravel of a transpose": lambda xp, x: x.T.ravel(),
    "swapaxes": lambda xp, x: x.swapaxes(0, -1)[1],
    "split": lambda xp, x: xp.split(x, 2, axis=1)[1],
    "array_split": lambda xp, x: xp.array_split(x, [1])[1],
    "unstack": lambda xp, x: xp.unstack(x, axis=1)[2],
    "broadcast_arrays": lambda xp, x: xp.broadcast_arrays(x[0], x)[1],
    "einsum": lambda xp, x: xp.einsum("ii->i", x[:, 1:]),
    "einsum of a sum of one": lambda xp, x: xp.einsum("ij->i", x[:, :1]),
    "as_strided": lambda xp, x: (as_strided if xp is np else tc.as_strided)(x[1], (3,), (12,)),
}


@pytest.mark.parametrize("name", ALIASES)
def test_writes_reach_the_base_as_in_numpy(device, name):
    a = np.arange(12, dtype="int32").reshape(3, 4)
    x = from_numpy(a, device)
    view, expected = ALIASES[name](tc, x), ALIASES[name](np, a)
    assert tc.shares_memory(view, x) == np.shares_memory(expected, a)
    view[...] = expected[...] = -1
    assert_same(x, a)


def test_windows_follow_their_base_and_take_writes_unless_they_overlap(device):
    x = tc.zeros(5, dtype="int32", device=device)
    windows = tc.sliding_window_view(x, 2)
    tc.sliding_window_view(x, 2, step=3)[1] = 7
    assert windows.tolist() == [[0, 0], [0, 0], [0, 7], [7, 7]]
    with pytest.raises(ValueError, match="overlaps itself"):
        windows[...] = 1


def random_slices(case, rank):
    steps = [-5, -3, -2, -1, 1, 2, 3, 4, 6]
    return tuple(slice(case.integer(0, 12), None, case.choice(steps)) for _ in range(rank))


def test_shares_memory_is_exact(device):
    a, x = np.zeros(720, "int16"), tc.zeros(720, dtype="int16", device=device)
    for case in cases(device, 400, on_gpu=20):
        shapes = [case.choice([(720,), (24, 30), (45, 16), (8, 9, 10)]) for _ in range(2)]
        keys = [(shape, random_slices(case, len(shape))) for shape in shapes]
        expected = np.shares_memory(*(a.reshape(shape)[key] for shape, key in keys))
        assert tc.shares_memory(*(x.reshape(shape)[key] for shape, key in keys)) == expected
    assert not tc.shares_memory(x, x.copy())


def test_shares_outside_memory_across_dtypes():
    memory = np.zeros(96, "uint8")
    for case in cases(tc.Device("cpu"), 200):
        dtypes = [case.choice(["uint8", "int16", "float32", "complex64"]) for _ in range(2)]
        arrays = [memory.view(dtype)[random_slices(case, 1)] for dtype in dtypes]
        tensors = [tc.from_dlpack(array) for array in arrays]
        assert tc.shares_memory(*tensors) == np.shares_memory(*arrays)
    x = tc.ones(4, device="cpu")
    assert tc.shares_memory(x, tc.from_dlpack(np.from_dlpack(x)[3:]))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: tc.swapaxes(x, 0, 2), tc.AxisError, "swapaxes: axis 2"),
        (lambda x: tc.split(x, 2, 1), ValueError, "split: .*no 2 equal parts"),
        (lambda x: tc.split(x, 0), ValueError, "split: .*positive"),
        (lambda x: tc.array_split(x, 1.5), TypeError, "array_split: .*float"),
        (lambda x: tc.array_split(x, 2**62), ValueError, "array_split"),
        (lambda x: tc.unstack(x[0, 0]), tc.AxisError, "unstack"),
        (lambda x: tc.broadcast_arrays(x, x.T), ValueError, "broadcast_arrays"),
        (lambda x: tc.sliding_window_view(x, 2), ValueError, "sliding_window_view: .*axes"),
        (lambda x: tc.sliding_window_view(x, 4, 1), ValueError, "sliding_window_view: .*fit"),
        (lambda x: tc.sliding_window_view(x, 2, 1, step=0), ValueError, "window_view: a step"),
        (lambda x: tc.as_strided(x, (2,), (3,)), ValueError, "as_strided: .*whole elements"),
        (lambda x: tc.as_strided(x, (2,), (8, 8)), ValueError, "as_strided: .*not 2"),
        (lambda x: tc.as_strided(x, (33,), (2**62,)), ValueError, "as_strided: .*leaves"),
        (lambda x: tc.as_strided(x, (-1,), (8,)), ValueError, "as_strided: .*negative"),
    ],
)
def test_refusals(call, error, message):
    with pytest.raises(error, match=message):
        call(tc.ones((2, 3), device="cpu"))
