"""Subscripts, writes through them, and gathers."""

import numpy as np
import pytest

import tercet as tc

from helpers import ALL_DTYPES, LAYOUTS, assert_same, from_numpy, require, samples, to_numpy

SHAPE = (3, 4, 5)
MASK = samples(SHAPE, "bool", seed=1)
s_ = np.s_

BASIC = [
    (),
    ...,
    1,
    np.int8(-1),
    s_[1, -2, 3],
    s_[1:],
    s_[::-1],
    s_[:, 3:0:-2],
    s_[..., -100:100:3],
    s_[2:1],
    s_[None, 1, ..., None, ::2],
    s_[1, 2, 3, ...],
    s_[:: 10**30, -(10**30) :, :: -(10**30)],
]
ADVANCED = [
    [2, 0, 2],
    [],
    s_[:, [[0, -1], [1, 1]]],
    s_[[0, 2], :, [4, 1]],
    s_[:, [0, 2], [[4], [1]]],
    s_[1, :, [4, 1]],
    s_[[1], None, [2]],
    s_[..., np.array([3, 0], "uint8")],
    s_[::-1, np.array(2)],
    MASK,
    MASK[:, :, 0],
    s_[:, MASK[0]],
    s_[[True, False, True], 1:, [0, 3]],
    np.zeros(3, bool),
    True,
    s_[:, False],
]


def on_device(key, device):
    """The subscript with tensors in place of NumPy's arrays."""
    if isinstance(key, tuple):
        return tuple(on_device(part, device) for part in key)
    if not isinstance(key, np.ndarray):
        return key
    return tc.asarray(key, dtype="int32" if key.dtype == "int64" else None, device=device)


@pytest.mark.parametrize("key", BASIC + ADVANCED)
def test_reads(device, key):
    a = samples(SHAPE, "int32")
    assert_same(from_numpy(a, device)[key], a[key])
    assert_same(from_numpy(a, device, "reversed")[on_device(key, device)], a[key])


@pytest.mark.parametrize("key", BASIC + ADVANCED)
def test_writes(device, key):
    a = samples(SHAPE, "int32")
    x = from_numpy(a, device)
    values = samples(a[key].shape, "int32", seed=2, low=100, high=999)
    a[key] = values
    x[on_device(key, device)] = from_numpy(values, device)
    assert_same(x, a)


@pytest.mark.parametrize("key", [s_[1:, ::2], s_[[0, 2, 0], 1], MASK])
@pytest.mark.parametrize("layout", ["contiguous", "transposed"])
def test_numbers_and_operators_through_a_subscript(device, key, layout):
    a = samples(SHAPE, "int32")
    x = from_numpy(a, device, layout)
    for target in (a, x):
        target[key] *= 3
    assert_same(x, a)
    a[key] = x[key] = -4
    assert_same(x, a)


@pytest.mark.parametrize(
    "value", [2.9, np.int8(4), [1, 2, 3], [[7], [8]], np.arange(3.0), np.ones((1, 1, 3))], ids=repr
)
def test_written_values_are_cast_and_broadcast(device, value):
    a = samples((3, 3), "int32")
    x = from_numpy(a, device)
    a[1:] = x[1:] = value
    assert_same(x, a)


@pytest.mark.parametrize("dtype", ALL_DTYPES)
def test_every_dtype_is_picked_and_written(device, dtype):
    require(device, dtype)
    a = samples(11, dtype)
    x = from_numpy(a, device)
    a[1:4] = a[[10, 0, -4]]
    x[1:4] = x[[10, 0, -4]]
    assert_same(x, a)


def test_iteration(device):
    a = samples((3, 2), "int32")
    x = from_numpy(a, device)
    assert len(x) == 3
    assert [row.tolist() for row in x] == a.tolist()
    assert [row.tolist() for row in reversed(x)] == a[::-1].tolist()
    assert a[1, 1] in x
    assert 99 not in x


@pytest.mark.parametrize(
    "key",
    [3, -4, 2**70, s_[0, 0, 0, 0], s_[..., ...], 1.0, "a", [0.5], s_[[0, 1], [0, 1, 2]], MASK[0]],
)
def test_bad_subscripts(device, key):
    x = tc.zeros(SHAPE, device=device)
    with pytest.raises(IndexError):
        x[key]
    with pytest.raises(IndexError):
        x[key] = 1


def test_bad_writes_change_nothing(device):
    a = samples((2, 3), "int8")
    x = from_numpy(a, device)
    with pytest.raises(ValueError, match="zero"):
        x[::0] = 1
    with pytest.raises(ValueError, match=r"\(2,\)"):
        x[0] = [1, 2]
    with pytest.raises(OverflowError, match="200"):
        x[0] = 200
    with pytest.raises(TypeError, match="complex"):
        x[0] = 1j
    with pytest.raises(TypeError, match=r"\+="):
        x += 0.5
    with pytest.raises(ValueError, match=r"\+="):
        x[0] += x
    with pytest.raises(ValueError, match="overlaps itself"):
        tc.broadcast_to(x, (2, 2, 3))[...] = 0
    with pytest.raises(IndexError):
        x[[0, 2]] = 1
    with pytest.raises(TypeError, match="deleted"):
        del x[0]
    assert_same(x, a)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_gather(device, axis, layout):
    a = samples((5, 6, 67), "float32")
    shape = list(a.shape)
    shape[axis] = 9
    indices = samples(shape, "int32", low=-a.shape[axis], high=a.shape[axis] - 1)
    result = tc.gather(
        from_numpy(a, device, layout), from_numpy(indices, device, layout), axis=axis
    )
    assert_same(result, np.take_along_axis(a, indices, axis))


@pytest.mark.parametrize(
    ("shape", "indices_shape"), [((4, 5), (1, 3)), ((1, 5), (4, 3)), ((4, 5), (4, 0))]
)
def test_take_along_axis_broadcasts(device, shape, indices_shape):
    a, indices = samples(shape, "float32"), samples(indices_shape, "int32", low=-5, high=4)
    result = tc.take_along_axis(from_numpy(a, device), from_numpy(indices, device))
    assert_same(result, np.take_along_axis(a, indices, -1))


@pytest.mark.parametrize("axis", [None, 0, -1])
@pytest.mark.parametrize("indices_shape", [(), (7,), (2, 3)])
def test_take(device, axis, indices_shape):
    a, indices = samples((4, 5), "float32"), samples(indices_shape, "int32", low=-4, high=3)
    result = tc.take(
        from_numpy(a, device, "transposed") * 2, from_numpy(indices, device), axis=axis
    )
    assert_same(result, np.take(a * 2, indices, axis))


@pytest.mark.parametrize(
    ("dtype", "bad"),
    [
        ("int8", -128),
        ("uint8", 255),
        ("int32", 4),
        ("int32", -5),
        ("uint32", 2**32 - 1),
        ("int64", 2**32 + 1),
        ("int64", -(2**63)),
        ("uint64", 2**64 - 1),
    ],
)
def test_index_out_of_range(device, dtype, bad):
    require(device, dtype)
    a = np.array([10, 20, 30, 40], "float32")
    x, indices = from_numpy(a, device), tc.asarray([3, bad, 0], dtype=dtype, device=device)
    with pytest.raises(IndexError):
        to_numpy(tc.gather(x, indices, axis=0))
    filled = tc.gather(x, indices, axis=0, mode="fill", fill_value=-1)
    assert_same(filled, np.array([40, -1, 10], "float32"))


def test_a_fault_reaches_what_is_computed_from_it_and_nothing_else(device):
    a = samples((4, 3), "float32")
    x = from_numpy(a, device)
    with pytest.raises(IndexError):
        picked = x[[0, 4]]
        tc.eval(picked)
        tc.sum(tc.sort(picked)).item()
    with pytest.raises(IndexError):
        to_numpy(x[[0, 1], [0, 3]])
    with pytest.raises(IndexError):
        to_numpy(x[[2**32]])
    with pytest.raises(IndexError):
        to_numpy(x[:0][[0]])
    assert_same(x[[0, 3]], a[[0, 3]])


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda x, i: tc.gather(x, i[0], axis=0), ValueError),
        (lambda x, i: tc.gather(x, i, axis=2), tc.AxisError),
        (lambda x, i: tc.gather(x, i, axis=0), ValueError),
        (lambda x, i: tc.gather(x, x, axis=0), TypeError),
        (lambda x, i: tc.gather(x, i, axis=1, mode="clip"), ValueError),
    ],
)
def test_gather_refusals(call, error):
    with pytest.raises(error, match="gather"):
        call(tc.ones((2, 3), device="cpu"), tc.zeros((2, 2), dtype="int32", device="cpu"))


@pytest.mark.parametrize("shape", [(0, 2), (7,), (3, 4, 5), (70_001,)])
def test_nonzero(device, shape):
    a = samples(shape, "float32") * samples(shape, "bool", seed=1)
    found = tc.nonzero(from_numpy(a, device, "reversed"))
    assert isinstance(found, tuple)
    for positions, expected in zip(found, np.nonzero(a), strict=True):
        assert_same(positions, expected)
