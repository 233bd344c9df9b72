"""Views, reshapes, joins and padding."""

import numpy as np
import pytest

import tercet as tc

from helpers import ALL_DTYPES, LAYOUTS, assert_same, from_numpy, require, samples

VIEWS = {
    "reshape": lambda xp, x: xp.reshape(x, (4, -1)),
    "reshape method": lambda xp, x: x.reshape(2, 3, 2, 2),
    "reshape flat": lambda xp, x: x.reshape(-1),
    "permute_dims": lambda xp, x: xp.permute_dims(x, (1, -1, 0)),
    "T": lambda xp, x: x.T,
    "mT": lambda xp, x: x.mT,
    "transpose": lambda xp, x: x.transpose(0, 2, 1).transpose(),
    "matrix_transpose": lambda xp, x: xp.matrix_transpose(x),
    "moveaxis": lambda xp, x: xp.moveaxis(x, (0, 1), (-1, 0)),
    "expand_dims": lambda xp, x: xp.expand_dims(x, axis=(0, -2)),
    "squeeze": lambda xp, x: xp.squeeze(x[:1, :, :1], axis=0).squeeze(),
    "flip": lambda xp, x: xp.flip(x, axis=(0, -1)),
    "broadcast_to": lambda xp, x: xp.broadcast_to(x[:, :1], (2, 2, 5, 4)),
    "ascontiguousarray": lambda xp, x: xp.ascontiguousarray(x),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("view", VIEWS)
def test_views(device, view, layout):
    a = samples((2, 3, 4), "int32")
    assert_same(VIEWS[view](tc, from_numpy(a, device, layout)), VIEWS[view](np, a))


def test_views_run_no_kernel(device):
    x = from_numpy(samples((2, 3, 4), "int32"), device)
    before = tc.counters(device)["launches"]
    tc.eval(*(view(tc, x) for view in VIEWS.values()))
    assert tc.counters(device)["launches"] == before


def test_views_of_deferred_work(device):
    a = samples((2, 3, 4), "int32")
    x = from_numpy(a, device)
    for name in ["reshape", "permute_dims", "flip", "broadcast_to"]:
        assert_same(VIEWS[name](tc, x.T.T * 3 + x[0]) - 1, VIEWS[name](np, a * 3 + a[0]) - 1)


def test_rank_32(device):
    a = samples((2, 1, 1, 1) * 7 + (3, 1, 1, 1), "int32")
    order = np.random.default_rng(0).permutation(32).tolist()
    x = tc.permute_dims(from_numpy(a, device), order)
    assert_same(tc.flip(x) + x, np.flip(a.transpose(order)) + a.transpose(order))
    with pytest.raises(ValueError, match="32"):
        tc.expand_dims(x, axis=0)


def test_empty_shapes(device):
    a = np.zeros((2, 0, 3), "float32")
    x = from_numpy(a, device)
    assert_same(tc.reshape(x, (-1, 7)), a.reshape(-1, 7))
    assert_same(tc.flip(x).T, a.T)
    assert_same(tc.stack([x, x], axis=-1), np.stack([a, a], axis=-1))
    assert_same(tc.pad(x, 1, constant_values=4), np.pad(a, 1, constant_values=4))


@pytest.mark.parametrize("axis", [0, 1, -1, None])
def test_concat_of_mixed_layouts(device, axis):
    parts = [samples((2, 3, 4), "int32", seed) for seed in range(len(LAYOUTS))]
    tensors = [from_numpy(a, device, layout) for a, layout in zip(parts, LAYOUTS, strict=True)]
    assert_same(tc.concat(tensors, axis=axis), np.concat(parts, axis=axis))


def test_concat_promotes(device):
    parts = [samples(3, "int8"), samples(0, "float32"), samples(2, "bool")]
    assert_same(tc.concat([from_numpy(a, device) for a in parts]), np.concat(parts))


def test_concat_of_many(device):
    parts = [samples(1 + i % 3, "uint8", i) for i in range(200)]
    assert_same(tc.concat(tuple(from_numpy(a, device) for a in parts)), np.concat(parts))


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_stack(device, axis):
    parts = [samples((2, 3), "int32", seed) for seed in range(3)]
    assert_same(tc.stack([from_numpy(a, device) for a in parts], axis=axis), np.stack(parts, axis))


@pytest.mark.parametrize(
    "widths",
    [0, 2, (1,), (1, 2), ((1, 2),), ((0, 3), (2, 0)), [[1], [2]], np.array([[1, 0], [0, 2]])],
    ids=repr,
)
def test_pad_takes_every_form_of_width(device, widths):
    a = samples((3, 4), "int32")
    padded = tc.pad(from_numpy(a, device), widths, constant_values=-1)
    assert_same(padded, np.pad(a, widths, constant_values=-1))


def test_pad_takes_widths_by_axis(device):
    a = samples((3, 4), "int32")
    assert_same(tc.pad(from_numpy(a, device), {-1: (1, 2)}), np.pad(a, [(0, 0), (1, 2)]))


@pytest.mark.parametrize("dtype", ALL_DTYPES)
def test_pad_of_every_dtype(device, dtype):
    require(device, dtype)
    a = samples((3, 5), dtype)
    padded = tc.pad(from_numpy(a, device), ((1, 0), (2, 3)), constant_values=1)
    assert_same(padded, np.pad(a, ((1, 0), (2, 3)), constant_values=1))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_pad_inside_other_work(device, layout):
    a = samples((5, 67), "int32")

    def work(xp, x):
        inner = xp.pad(x + 1, ((2, 0), (0, 3)), constant_values=7)
        return xp.pad(inner[1:, ::-1] * 2, 1, constant_values=-5)

    assert_same(work(tc, from_numpy(a, device, layout)), work(np, a))


def test_broadcast_shapes():
    assert tc.broadcast_shapes((2, 1), (3,), ()) == (2, 3)
    assert tc.broadcast_shapes() == ()


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: tc.reshape(x, (4, 2)), ValueError, r"reshape: .*\(4, 2\)"),
        (lambda x: tc.reshape(x, (-1, -1)), ValueError, "reshape"),
        (lambda x: tc.reshape(x.T, -1, copy=False), ValueError, "reshape"),
        (lambda x: tc.reshape(x, (2.0, 3)), TypeError, "reshape: .*float"),
        (lambda x: tc.permute_dims(x, (0, 0)), tc.AxisError, "permute_dims"),
        (lambda x: tc.squeeze(x, axis=0), ValueError, "squeeze"),
        (lambda x: tc.expand_dims(x, axis=3), IndexError, "expand_dims"),
        (lambda x: tc.flip(x, axis=2), ValueError, "flip"),
        (lambda x: x[0].mT, ValueError, "matrix_transpose"),
        (lambda x: tc.broadcast_to(x, (3, 3)), ValueError, "broadcast_to"),
        (lambda x: tc.broadcast_shapes((2,), (3,)), ValueError, "broadcast_shapes"),
        (lambda x: tc.concat([]), ValueError, "concat"),
        (lambda x: tc.concat([x, x.T]), ValueError, "concat"),
        (lambda x: tc.concat([x, np.ones((2, 3))]), TypeError, "concat: .*asarray"),
        (lambda x: tc.stack([x, x[0]]), ValueError, "stack"),
        (lambda x: tc.pad(x, -1), ValueError, "pad"),
        (lambda x: tc.pad(x, 2**62), ValueError, "pad"),
        (lambda x: tc.pad(x, 1.5), TypeError, "pad"),
        (lambda x: tc.pad(x, (1, 2, 3)), ValueError, "pad"),
        (lambda x: tc.pad(x, [(1, 1)] * 3), ValueError, "pad"),
        (lambda x: tc.pad(x, {2: 1}), tc.AxisError, "pad"),
        (lambda x: tc.pad(x, 1, "mean"), ValueError, "pad: .*'mean'"),
    ],
)
def test_refusals(call, error, message):
    with pytest.raises(error, match=message):
        call(tc.ones((2, 3), device="cpu"))
