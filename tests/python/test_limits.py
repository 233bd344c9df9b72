"""Sizes and shapes at which devices' limits and kernels' paths change."""

import numpy as np
import pytest

import tercet as tc

from helpers import LAYOUTS, assert_close, assert_same, from_numpy, require, samples


@pytest.fixture(scope="module")
def large():
    """Past 128 MiB, which is the largest binding of some adapters, and past 65535 groups."""
    return np.arange(5801 * 5903, dtype=np.int32).reshape(5801, 5903)


def test_maps_past_the_largest_binding(device, large):
    x = tc.asarray(large, device=device)
    assert np.array_equal(tc.flip(x) - x, np.flip(large) - large)
    assert np.array_equal(x.T ^ 5, large.T ^ 5)
    assert np.array_equal(tc.pad(x, 2, constant_values=-1), np.pad(large, 2, constant_values=-1))
    x[1::2] = 7
    assert_same(x[-4:, -1], np.array([7, large[-3, -1], 7, large[-1, -1]], np.int32))


def test_reductions_and_gathers_past_the_largest_binding(device, large):
    x = tc.asarray(large, device=device)
    for axis in (0, 1, None):
        assert_same(tc.sum(x, axis=axis, dtype=tc.int32), large.sum(axis, dtype=np.int32))
    assert_same(tc.argmin(tc.abs(x - 77), axis=1), np.abs(large - 77).argmin(1))
    rows = np.array([5800, 0, -2, 2900], np.int32)
    assert_same(tc.take(x, tc.asarray(rows, device=device), axis=0), large[rows])
    assert_same(tc.take(x, tc.asarray(rows, device=device), axis=1), large[:, rows])


def test_a_view_of_more_than_2_to_the_32_elements(device):
    a = np.arange(80_000, dtype=np.int32)
    x = tc.asarray(a, device=device)
    table = x[:, None] - 2 * x
    assert table.size > 2**32
    assert_same(table[-3:, ::39_999] + 1, a[-3:, None] - 2 * a[::39_999] + 1)
    assert_same(tc.max(table.T[-2:], axis=1), a[-1] - 2 * a[-2:])


def test_more_inputs_than_a_kernel_can_bind(device):
    terms = [samples([(4, 6), (4, 1), (6,)][i % 3], "int32", i) for i in range(120)]

    def tree(xs):
        return xs[0] if len(xs) == 1 else tree(xs[::2]) - tree(xs[1::2])

    xs = [tc.asarray(term, device=device) for term in terms]
    assert_same(sum(xs[1:], xs[0]), sum(terms[1:], terms[0]))
    assert_same(tree(xs), tree(terms))


def test_a_very_long_chain_is_read_or_dropped(device):
    x = dropped = tc.asarray([1, -2], dtype=tc.int32, device=device)
    for _ in range(150_000):
        dropped = ~dropped
    del dropped
    for _ in range(30_000):
        x = x - 2
    assert x.tolist() == [-59_999, -60_002]


@pytest.mark.parametrize(
    "shape", [(9000, 3), (3, 9000), (130, 64), (1, 70_001), (70_001, 1), (20, 2052), (9, 31, 33)]
)
def test_every_way_to_share_rows_among_threads(device, shape):
    a = samples(shape, "int32")
    x = tc.asarray(a, device=device)
    for axis in (0, -1, (0, a.ndim - 1)):
        total = a.sum(axis, dtype=np.int32, keepdims=True)
        assert_same(tc.sum(x, axis=axis, dtype=tc.int32, keepdims=True), total)
        assert_same(x - tc.sum(x, axis=axis, dtype=tc.int32, keepdims=True), a - total)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", ["uint8", "float16", "float64", "complex64"])
def test_bundles_of_every_width_and_layout(device, dtype, layout):
    require(device, dtype)
    for shape in [(3, 40, 64), (3, 41, 67)]:
        a, b = samples(shape, dtype, 1), samples(shape, dtype, 2)
        assert_same(from_numpy(a, device, layout) + from_numpy(b, device), a + b)


def test_long_float32_sums_do_not_drift_along_any_axis(device):
    a = samples((2_000_000, 2), "float32", low=1000, high=1001)
    expected = a.mean(0, dtype=np.float64).astype(np.float32)
    assert_close(tc.mean(tc.asarray(a, device=device), axis=0), expected, ulps=32)
    assert_close(tc.mean(tc.asarray(a.T, device=device), axis=1), expected, ulps=32)


def test_scalars_reach_kernels_bit_for_bit(device):
    mask = tc.asarray([True, False], device=device)
    x = tc.ones(2, dtype=tc.float32, device=device)
    for scalar in [-0.0, 0.0, 1 / 3, 2.0**24 - 1, 1e-37, np.inf, -np.inf, np.nan]:
        result = np.asarray(tc.where(mask, x, scalar))
        assert result.tobytes() == np.array([1, scalar], np.float32).tobytes()


def test_running_out_of_memory_leaves_the_device_usable(device):
    x = tc.ones(1 << 21, dtype=tc.float32, device=device)
    with pytest.raises(MemoryError):
        tc.eval(x[:, None] + x)
    assert tc.sum(x).item() == 1 << 21


def test_a_tensor_of_more_than_2_to_the_32_elements(device):
    if device.kind == "webgpu":
        pytest.skip("most adapters have no buffer this large")
    rows, columns = 65_537, 65_600
    down, across = samples((rows, 1), "uint8", 1, 0, 99), samples(columns, "uint8", 2, 0, 99)
    x = tc.asarray(down, device=device) + tc.asarray(across, device=device)
    tc.eval(x)
    total = int(down.sum()) * columns + int(across.sum()) * rows
    assert x.size > 2**32
    assert tc.sum(x).item() == total
    assert_same(x[-2:, ::-9999], down[-2:] + across[::-9999])
    flat = np.array([0, 2**31, 2**32 + 5, x.size - 1])
    picked = tc.take(tc.reshape(x, (-1,)), tc.asarray(flat, device=device))
    assert_same(picked, down[flat // columns, 0] + across[flat % columns])
    padded = tc.pad(tc.reshape(x, (-1,)), (3, 2), constant_values=200)
    assert padded[-3:].tolist() == [int(down[-1, 0] + across[-1]), 200, 200]
    assert tc.sum(tc.pad(x, 1, constant_values=1)).item() == total + 2 * (rows + columns) + 4
    del x, padded, picked
    tc.empty_cache(device)
