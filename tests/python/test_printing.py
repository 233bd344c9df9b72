"""Tensors print as NumPy's arrays do."""

import numpy as np
import pytest

import tercet as tc

from helpers import ML_FLOATS, NUMPY_DTYPES, from_numpy, require, samples

INF, NAN = np.inf, np.nan


class Tensor(np.ndarray):
    """NumPy starts a repr with the name of the class."""


def assert_prints_alike(a):
    x = tc.asarray(a, device="cpu")
    assert str(x) == str(a)
    assert repr(x) == repr(a.view(Tensor))


@pytest.mark.parametrize("dtype", NUMPY_DTYPES)
@pytest.mark.parametrize(
    "shape",
    [(), (0,), (2, 0), (1,), (40,), (3, 17), (2, 3, 2, 2), (1001,), (7, 200), (7, 2, 8, 10)],
    ids=str,
)
def test_dtypes_and_shapes(dtype, shape):
    assert_prints_alike(samples(shape, dtype, low=-99, high=99))


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize(
    "values",
    [
        [0.0, -0.0],
        [1, 2.5, -100],
        [0.1, 1 / 3],
        [1e-4, 1e-3],
        [1e-5, 1],
        [1, 1000],
        [1, 1001],
        [999, 1000],
        [999_999, 1e6],
        [99_999_999, 1e8],
        [1e-100, 1.5e10, 1e100],
        [5e-324],
        [0.999_999_999_9, 2],
        [NAN],
        [INF, -INF],
        [NAN, 1],
        [-INF, 0.25],
        [NAN, 1e10, -INF],
        [1e15],
        [1e16],
    ],
    ids=str,
)
def test_notations(dtype, values):
    with np.errstate(over="ignore"):
        a = np.array(values).astype(dtype)
    assert_prints_alike(a)
    assert_prints_alike(a[-1, ...])


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
@pytest.mark.parametrize(
    "values", [[1j, 0], [1.5 - 2j, 10 + 0.125j], [1e10 + 1j, 2], [complex(NAN, INF), -1j]], ids=str
)
def test_complex_notations(dtype, values):
    a = np.array(values, dtype)
    assert_prints_alike(a)
    for element in a:
        assert_prints_alike(np.asarray(element))


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64", "complex64"])
def test_random_magnitudes(dtype):
    rng = np.random.default_rng(0)
    for _ in range(300):
        digits = np.round(rng.uniform(-9, 9, rng.integers(1, 30)), rng.integers(0, 12))
        with np.errstate(over="ignore"):
            a = (digits * 10.0 ** rng.integers(-7, 10)).astype(dtype)
        assert_prints_alike(a)
        assert_prints_alike(a[0, ...])


def test_extreme_integers_and_rank():
    assert_prints_alike(np.array([-(2**63), 2**63 - 1]))
    assert_prints_alike(np.array([0, 2**64 - 1], "uint64"))
    assert_prints_alike(samples((1,) * 30 + (2, 9), "int8"))


@pytest.mark.parametrize("dtype", ML_FLOATS)
def test_coarse_floats_show_their_exact_values(dtype):
    x = tc.asarray([448, -0.75, NAN], dtype=dtype, device="cpu")
    assert repr(x) == f"Tensor([448.  ,  -0.75,    nan], dtype={dtype})"


@pytest.mark.parametrize("dtype", ["bool", "float32", "int64"])
def test_any_device_prints_the_same_and_names_itself(device, dtype):
    require(device, dtype)
    a = samples((40, 50), dtype)
    x = from_numpy(a, device, "transposed")
    assert str(x) == str(a)
    assert repr(x).endswith(f"device='{device}')") == (device != "cpu")


def test_only_the_edges_are_read(device):
    column = np.arange(100_000, dtype="int32")[:, None]
    x = tc.broadcast_to(from_numpy(column, device), (100_000, 100_000))
    assert str(x) == str(np.broadcast_to(column, x.shape))


def test_sparse_arrays_list_their_entries(device):
    a = tc.sparse.csr_array(tc.asarray([[0, 1.5], [-2, 0]], dtype="float32", device=device))
    heading = f"<csr_array of shape (2, 2) with 2 stored float32 entries on {device}>"
    assert repr(a) == heading
    assert str(a).splitlines() == [heading, "  (0, 1)   1.5", "  (1, 0)  -2."]
    lines = str(tc.sparse.csr_array(tc.eye(60, dtype="float32", device=device))).splitlines()
    assert lines[25:28] == ["  (24, 24)  1.", "  ...", "  (35, 35)  1."]
    assert len(lines) == 52
