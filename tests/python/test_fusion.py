"""What the fuser promises: few kernels, few bytes, and bounded recording."""

import numpy as np
import pytest

import tercet as tc

from helpers import assert_close, assert_same, fused, samples, to_numpy

pytestmark = fused


class Cost:
    """What a device does while this is entered."""

    def __init__(self, device):
        self.device = device

    def __enter__(self):
        tc.reset_peak_memory_stats(self.device)
        self.before = tc.counters(self.device)
        self.live = tc.memory_stats(self.device)["live_bytes"]
        return self

    def __exit__(self, *error):
        after = tc.counters(self.device)
        self.launches = after["launches"] - self.before["launches"]
        self.compilations = after["compilations"] - self.before["compilations"]
        self.bytes = after["bytes_moved"] - self.before["bytes_moved"]
        self.peak = tc.memory_stats(self.device)["peak_bytes"] - self.live


def softmax(xp, x, y):
    e = xp.exp(x - xp.max(x, axis=-1, keepdims=True))
    return e / xp.sum(e, axis=-1, keepdims=True)


def layer_norm(xp, x, y):
    centred = x - xp.mean(x, axis=-1, keepdims=True)
    return y * centred / xp.sqrt(xp.mean(centred * centred, axis=-1, keepdims=True) + 1e-5)


def norm_and_residual(xp, x, y):
    total = x + y
    return total / xp.sqrt(xp.mean(total * total, axis=-1, keepdims=True)), total


def moments(xp, x, y):
    m, v = 0.9 * x + 0.1 * y, 0.5 * x * x + 0.5 * y * y
    return x - m / (xp.sqrt(v) + 1e-3), m, v


def stencil(xp, x, y):
    return x[2:, 1:-1] + x[:-2, 1:-1] + x[1:-1, 2:] + x[1:-1, :-2] - 4 * x[1:-1, 1:-1]


ONE_KERNEL = {
    "multiply_add": lambda xp, x, y: x * y + 3,
    "where": lambda xp, x, y: xp.where(x > y, 0.5, x),
    "through_views": lambda xp, x, y: xp.flip((x + y).T, axis=0)[::2] * 2,
    "flattened": lambda xp, x, y: xp.reshape(x * y, (-1,)) + 1,
    "pad_then_add": lambda xp, x, y: xp.pad(x, ((1, 2), (3, 0))) + 1,
    "row_norms": lambda xp, x, y: xp.sqrt(xp.sum((x - y) ** 2, axis=1)),
    "two_reductions": lambda xp, x, y: (xp.max(x, axis=1), xp.min(x + y, axis=1)),
    "variance": lambda xp, x, y: xp.var(x, axis=1),
    "argmax": lambda xp, x, y: xp.argmax(x, axis=1),
    "siblings": lambda xp, x, y: (x + y, x - y),
    "softmax": softmax,
    "layer_norm": layer_norm,
    "norm_and_residual": norm_and_residual,
    "moments": moments,
    "stencil": stencil,
}


def as_tuple(results):
    return results if isinstance(results, tuple) else (results,)


@pytest.mark.parametrize("shape", [(36, 260), (37, 131)], ids=str)
@pytest.mark.parametrize("name", ONE_KERNEL)
def test_formula_is_one_kernel_that_stores_only_its_results(device, name, shape):
    a, b = samples(shape, "float32", 1), samples(shape, "float32", 2)
    x, y = tc.asarray(a, device=device), tc.asarray(b, device=device)
    with Cost(device) as recording:
        results = as_tuple(ONE_KERNEL[name](tc, x, y))
    assert (recording.launches, recording.peak) == (0, 0)
    assert tc.explain(results[0]).startswith("1 kernel ")
    with Cost(device) as cost:
        tc.eval(*results)
    assert cost.launches == 1
    assert cost.peak == sum(result.nbytes for result in results)
    assert cost.bytes <= a.nbytes + b.nbytes + 2 * cost.peak
    for result, expected in zip(results, as_tuple(ONE_KERNEL[name](np, a, b)), strict=True):
        np.testing.assert_allclose(to_numpy(result), expected, rtol=2e-5, atol=2e-5)


def test_rows_too_long_for_the_chip_still_store_no_intermediate(device):
    a = samples((3, 300_001), "float32", low=-2, high=2)
    x = tc.asarray(a, device=device)
    with Cost(device) as cost:
        result = softmax(tc, x, None)
        tc.eval(result)
    assert cost.peak < 1.1 * a.nbytes
    assert_close(result, softmax(np, a.astype(np.float64), None).astype(np.float32), ulps=16)


def test_pairwise_differences_are_never_stored(device):
    a = samples((300, 16), "int32")
    x = tc.asarray(a, device=device)
    with Cost(device) as cost:
        difference = x[:, None] - x[None]
        result = tc.sum(difference * difference, axis=-1, dtype=tc.int32)
        tc.eval(result)
    assert cost.peak == result.nbytes
    assert_same(result, ((a[:, None] - a[None]) ** 2).sum(-1, dtype=np.int32))


def test_stacked_reductions_do_not_store_the_terms_that_they_share(device):
    """A third sum would need more bindings than the baseline adapter has."""

    def forces(xp, x):
        gaps = x[:, None] - x
        weights = gaps * gaps + 1
        return xp.stack([xp.sum(weights * (gaps + i), axis=1, dtype=xp.int32) for i in range(2)])

    a = np.arange(700, dtype=np.int32) % 31
    x = tc.asarray(a, device=device)
    with Cost(device) as cost:
        result = forces(tc, x)
        tc.eval(result)
    assert cost.peak < 700 * 700
    assert_same(result, forces(np, a))


def test_matmul_epilogue_works_in_place(device):
    a, bias = samples((160, 160), "int8").astype(np.float32), samples(160, "float32")
    x, b = tc.asarray(a, device=device), tc.asarray(bias, device=device)
    with Cost(device) as plain:
        tc.eval(x @ x)
    with Cost(device) as cost:
        result = tc.maximum(x @ x + b, 0)
        tc.eval(result)
    assert (cost.launches, cost.peak) == (plain.launches + 1, plain.peak)
    assert_same(result, np.maximum(a @ a + bias, 0))


def test_a_costly_broadcast_operand_is_computed_once(device):
    x = tc.asarray(samples((64, 64), "float32"), device=device)
    assert tc.explain(x * tc.exp(x[0])).startswith("2 kernels")
    assert tc.explain(x * (x[0] + 1)).startswith("1 kernel ")


def test_a_value_is_computed_at_most_twice(device):
    a = samples(1000, "float32")
    x = tc.asarray(a, device=device)
    shared = tc.tanh(x)
    tc.eval(shared + 1)
    assert "tanh" in tc.explain(shared + 2).splitlines()[2]
    tc.eval(shared + 2)
    assert tc.explain(shared).startswith("0 kernels")
    assert_close(shared, np.tanh(a))


def test_new_scalars_and_sizes_compile_nothing(device):
    def run(size, scale):
        a = samples(size, "int32")
        assert_same(tc.asarray(a, device=device) * scale - 7, a * scale - 7)

    run(100, 2)
    with Cost(device) as cost:
        for size in range(101, 120):
            run(size, size)
    assert cost.compilations == 0


@pytest.mark.parametrize("body", [1, 7, 53])
def test_a_long_loop_has_flat_memory_and_few_kernels(device, body):
    def run(x, v):
        for step in range(12_000 // body):
            v = v - (x >> 3) + step
            for shift in range(body):
                x = (x ^ v) + shift if shift % 3 else x * 3 + v
        return x, v

    a, b = samples(16, "int32", 1), samples(16, "int32", 2)
    x, v = tc.asarray(a, device=device), tc.asarray(b, device=device)
    with Cost(device) as cost:
        results = run(x, v)
        tc.eval(*results)
    assert cost.compilations <= 20
    assert cost.peak <= 16 * a.nbytes
    for result, expected in zip(results, run(a, b), strict=True):
        assert_same(result, expected)


def test_pending_results_do_not_hoard_their_inputs(device):
    a = np.ones(1 << 22, np.float32)
    with Cost(device) as cost:
        totals = [tc.sum(tc.asarray(a, device=device)) for _ in range(40)]
    assert cost.peak <= (256 << 20) + 3 * a.nbytes
    assert [total.item() for total in totals] == [a.size] * 40


def test_a_write_costs_the_part_written(device):
    a = np.zeros(100_000, np.int32)
    x = tc.asarray(a, device=device)
    with Cost(device) as cost:
        for i in range(1, 200):
            x[i] = x[i - 1] + 1
        saved = x[5:7].copy()
        x[5:7] = x[8:10]
        x[8:10] = saved
    assert cost.bytes < a.nbytes / 10
    assert cost.peak < a.nbytes / 10
    a[:200] = np.arange(200)
    a[[5, 6, 8, 9]] = [8, 9, 5, 6]
    assert_same(x, a)


def test_a_stencil_written_back_reads_the_old_values(device):
    a = samples((70, 90), "int32")
    x = tc.asarray(a, device=device)
    with Cost(device) as cost:
        for _ in range(20):
            x[1:-1, 1:-1] = stencil(tc, x, None)
            a[1:-1, 1:-1] = stencil(np, a, None)
    assert cost.peak <= a.nbytes
    assert_same(x, a)


def test_an_index_error_stays_with_the_results_that_depend_on_it(device):
    a = samples(5, "int32")
    x = tc.asarray(a, device=device)
    good, bad = (tc.asarray(i, dtype=tc.int32, device=device) for i in ([0, 4], [0, 5]))
    innocent = tc.take(x, good) + 1
    with pytest.raises(IndexError, match="take: index 5 is out of range for axis 0 with length 5"):
        guilty = (tc.take(x, bad) + innocent)[:1] * 2
        tc.eval(guilty, innocent)
        for _ in range(40):
            guilty = tc.take(guilty, good[:1])
            tc.eval(guilty)
        to_numpy(guilty)
    assert_same(innocent, a[[0, 4]] + 1)
