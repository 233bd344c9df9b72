"""Making tensors, and turning them back into Python's objects."""

import array
import copy
import operator
import pickle

import numpy as np
import pytest

import tercet as tc

from helpers import ALL_DTYPES, assert_close, assert_same, from_numpy, narrowed, require, samples


@pytest.mark.parametrize("dtype", ALL_DTYPES)
def test_every_dtype_goes_in_and_out(device, dtype):
    require(device, dtype)
    a = samples((3, 5), dtype)
    x = tc.asarray(a, device=device)
    assert x.dtype is getattr(tc, dtype)
    assert (x.shape, x.ndim, x.size, x.device) == (a.shape, a.ndim, a.size, device)
    assert (x.strides, x.nbytes, x.itemsize) == (a.strides, a.nbytes, a.itemsize)
    assert_same(x, a)
    assert x.tobytes() == a.tobytes()
    assert_same(pickle.loads(pickle.dumps(x)), a)


@pytest.mark.parametrize("dtype", ALL_DTYPES)
def test_elements_become_python_numbers(dtype):
    a = samples((2, 3), dtype)
    x = tc.asarray(a, device="cpu")
    assert x.tolist() == a.tolist()
    assert type(x.tolist()[0][0]) is type(x[1, 2].item()) is type(a[1, 2].item())
    assert x[1, 2].item() == a[1, 2].item()


def unaligned(a):
    result = np.frombuffer(bytearray(a.nbytes + 1), a.dtype, offset=1).reshape(a.shape)
    result[...] = a
    return result


def field_of_records(a):
    records = np.zeros(a.shape, [("flag", "u1"), ("value", a.dtype)])
    records["value"] = a
    return records["value"]


SOURCES = {
    "fortran": np.asfortranarray,
    "reversed": lambda a: a[::-1, :, ::-2],
    "broadcast": lambda a: np.broadcast_to(a[0], (2, 3, 4)),
    "swapped": lambda a: a.astype(a.dtype.newbyteorder()),
    "swapped and transposed": lambda a: a.astype(a.dtype.newbyteorder()).T,
    "unaligned": unaligned,
    "field": field_of_records,
    "no axes": lambda a: a[1, 1, 1, ...],
    "number": lambda a: a[1, 1, 1],
    "empty": lambda a: a[:, :0],
}


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("dtype", ["int16", "float32", "complex64"])
def test_asarray_takes_any_numpy_layout(device, source, dtype):
    a = SOURCES[source](samples((2, 3, 4), dtype))
    assert_same(tc.asarray(a, device=device), a.astype(dtype))


def test_asarray_takes_strided_ml_dtypes(device):
    a = samples((4, 5), "bfloat16").T[::2]
    assert_same(tc.asarray(a, device=device), a)


@pytest.mark.parametrize(
    "value",
    [
        True,
        -3,
        2.5,
        1 - 2j,
        [],
        [[], []],
        [True, False],
        [True, 2],
        [[1, 2.5], (3, 4)],
        [1, 2j],
        range(4),
        [np.float32(1), np.float32(2)],
        [np.int8(1), np.uint8(2)],
        [np.float32(1), 2.0],
        [np.arange(2, dtype="int16"), np.arange(2, dtype="int16")],
        array.array("h", [1, -2]),
        bytearray(b"\x01\xff"),
        memoryview(b"abcdef")[::2],
    ],
    ids=lambda value: type(value).__name__,
)
def test_asarray_infers_as_numpy_does(device, value):
    assert_same(tc.asarray(value, device=device), np.asarray(value))


def test_asarray_keeps_large_integers_exact():
    assert tc.asarray([2**63 - 1, -(2**63)], device="cpu").tolist() == [2**63 - 1, -(2**63)]
    assert tc.asarray([2**64 - 1, 1], device="cpu").tolist() == [2**64 - 1, 1]
    assert tc.asarray(10**30, dtype=float, device="cpu").item() == 1e30


def test_asarray_stacks_tensors_on_their_device(device):
    a = samples(3, "float32")
    x = tc.asarray(a, device=device)
    stacked = tc.asarray([[x[0], x[2]], [x[1], x[1]]])
    assert stacked.device == device
    assert_same(stacked, a[[[0, 2], [1, 1]]])


def test_asarray_casts_on_the_way_in(device):
    a = samples(5, "float64")
    assert_same(tc.asarray(a, dtype=tc.float32, device=device), a.astype("float32"))
    assert_same(tc.asarray(a[::-1], dtype="int8", device=device), a[::-1].astype("int8"))


def self_containing_list():
    items = []
    items.append(items)
    return items


@pytest.mark.parametrize(
    ("value", "options", "error", "message"),
    [
        ([[1, 2], [3]], {}, ValueError, "differ in length"),
        ([1, [2]], {}, ValueError, "differ in length"),
        ([[], 1], {}, ValueError, "differ in length"),
        (self_containing_list(), {}, ValueError, "nested"),
        (np.zeros((1,) * 33), {}, ValueError, "32"),
        ("12", {}, TypeError, "got str"),
        ([1, None], {}, TypeError, "got NoneType"),
        ({1, 2}, {}, TypeError, "got set"),
        (np.array(["a"]), {}, TypeError, "U1"),
        (np.array([None]), {}, TypeError, "object"),
        (np.array([1], "datetime64[s]"), {}, TypeError, "datetime"),
        (np.ma.masked_array([1, 2], [True, False]), {}, TypeError, "mask"),
        ([300], {"dtype": "uint8"}, OverflowError, "300"),
        (2**64, {}, OverflowError, "64 bits"),
        (1j, {"dtype": "float32"}, TypeError, "complex"),
        (1, {"dtype": "float33"}, TypeError, "float33"),
        (1, {"dtype": "\ud800"}, TypeError, "ud800"),
        ([1], {"copy": False}, ValueError, "copy=False"),
        (np.zeros(2, ">f4"), {"copy": False}, ValueError, "byte order"),
        (np.zeros(2), {"copy": False, "dtype": "float32"}, ValueError, "float64"),
    ],
)
def test_asarray_refuses(value, options, error, message):
    with pytest.raises(error, match=f"asarray: .*{message}"):
        tc.asarray(value, device="cpu", **options)


def test_dtypes_have_many_names():
    for name in [tc.float32, "float32", np.float32, np.dtype("float32")]:
        assert tc.zeros(1, dtype=name, device="cpu").dtype is tc.float32
        assert tc.float32 == name
    python_types = [tc.zeros(1, dtype=t, device="cpu").dtype for t in (bool, int, float, complex)]
    assert python_types == [tc.bool, tc.int64, tc.float64, tc.complex128]
    assert len({getattr(tc, name) for name in ALL_DTYPES}) == len(ALL_DTYPES)
    assert tc.float32 not in [tc.float64, None, "cpu"]
    assert pickle.loads(pickle.dumps(tc.int8)) is copy.deepcopy(tc.int8) is tc.int8
    assert (str(tc.bool), repr(tc.bfloat16)) == ("bool", "tercet.bfloat16")


@pytest.mark.parametrize("shape", [(), 3, (2, 3), [2, 0, 3], (1,) * 31 + (2,)], ids=str)
def test_fills(device, shape):
    assert_same(tc.zeros(shape, device=device), np.zeros(shape))
    assert_same(tc.ones(shape, dtype="int8", device=device), np.ones(shape, "int8"))
    assert_same(tc.full(shape, -7, device=device), np.full(shape, -7))
    assert tc.empty(shape, device=device).shape == np.empty(shape).shape


def test_fills_take_after_another_tensor(device):
    a = samples((2, 3), "int16")
    x = from_numpy(a, device, "transposed")
    assert_same(tc.zeros_like(x), np.zeros_like(a))
    assert_same(tc.ones_like(x, dtype="bool"), np.ones_like(a, dtype="bool"))
    assert_same(tc.full_like(x, 2.9), np.full_like(a, 2.9))
    assert tc.empty_like(x).device == device
    assert tc.zeros_like(x, device="cpu").device == "cpu"


@pytest.mark.parametrize("shape", [-1, (2, -3), (1,) * 33, (2**40, 2**40), 2**70], ids=str)
def test_bad_shapes_are_refused(device, shape):
    with pytest.raises(ValueError, match="zeros"):
        tc.zeros(shape, device=device)


@pytest.mark.parametrize("bounds", [(5,), (0,), (-3,), (2, 11, 3), (5, -5, -2), (3, 1)], ids=str)
def test_arange_of_integers(device, bounds):
    assert_same(tc.arange(*bounds, device=device), np.arange(*bounds))


def test_arange_of_reals(device):
    assert_close(tc.arange(0.5, 2, 0.1, device=device), np.arange(0.5, 2, 0.1))
    assert_same(tc.arange(4, dtype="float16", device=device), np.arange(4, dtype="float16"))
    for bounds in [(0, 1, 0), (0, np.inf), (np.nan,)]:
        with pytest.raises(ValueError, match="arange"):
            tc.arange(*bounds, device=device)


@pytest.mark.parametrize("endpoint", [True, False])
@pytest.mark.parametrize("num", [0, 1, 7])
def test_linspace(device, num, endpoint):
    x = tc.linspace(1, 3.3, num, endpoint=endpoint, device=device)
    assert_close(x, np.linspace(1, 3.3, num, endpoint=endpoint))


@pytest.mark.parametrize("k", [0, 1, -2, 9])
def test_diagonals(device, k):
    assert_same(tc.eye(3, 4, k=k, device=device), np.eye(3, 4, k=k))
    a = samples((2, 3, 4), "int32")
    assert_same(tc.tril(from_numpy(a, device), k=k), np.tril(a, k))
    assert_same(tc.triu(from_numpy(a, device), k=k), np.triu(a, k))


def test_a_single_element_serves_as_a_number(device):
    three = tc.asarray(3, device=device)
    assert (bool(three), int(three), float(three), complex(three)) == (True, 3, 3.0, 3 + 0j)
    assert list(range(10))[:three] == [0, 1, 2]
    assert tc.zeros((three, 2), device=device).shape == (3, 2)
    assert int(tc.asarray([-2.7], device=device)) == -2
    assert f"{three / 8:.2f}" == "0.38"

    pair = tc.asarray([1, 2], device=device)
    for convert in [bool, int, float, complex]:
        with pytest.raises(ValueError, match=r"\(2,\)"):
            convert(pair)
    for refused in [operator.index, len, iter]:
        with pytest.raises(TypeError):
            refused(three / 2)
    with pytest.raises(TypeError, match="unhashable"):
        hash(three)


def test_numpy_numbers_keep_their_dtype_as_operands(device):
    a = samples(4, "int8")
    x = from_numpy(a, device)
    assert_same(x * np.int16(100), a * np.int16(100))
    assert_same(np.float32(0.5) * x, np.float32(0.5) * a)
    assert_same(np.int8(0) < x, a > 0)
    assert_same(tc.full(2, np.int8(3), device=device), np.full(2, np.int8(3)))
    assert (x + np.float64(1)).dtype == narrowed(device, "float64")


@pytest.mark.parametrize("apply", [operator.add, operator.eq, operator.lt, operator.iadd])
@pytest.mark.parametrize("other", [np.ones(2), [1.0, 1.0]], ids=["array", "list"])
def test_mixed_operations_are_refused(apply, other):
    x = tc.ones(2, device="cpu")
    with pytest.raises(TypeError, match="asarray"):
        apply(x, other)
    if isinstance(other, np.ndarray):
        with pytest.raises(TypeError):
            apply(other, x)


def test_other_objects_are_unequal_and_no_operands():
    x = tc.ones(2, device="cpu")
    assert operator.eq(x, None) is False
    assert operator.ne(x, "x") is True
    with pytest.raises(TypeError, match="unsupported"):
        x + None
    with pytest.raises(TypeError, match="asarray"):
        tc.Tensor()
