"""Sharing memory with other libraries."""

import ctypes
import gc
import threading
import weakref

import numpy as np
import pytest

import tercet as tc

from helpers import ALL_DTYPES, LAYOUTS, NUMPY_DTYPES, assert_same, from_numpy, require, samples

CPU = (1, 0)


class Foreign:
    """Shows an array through DLPack alone."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, **options):
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.array.__dlpack_device__()


class Legacy(Foreign):
    """A producer from before version 1.0."""

    def __dlpack__(self, stream=None):
        return self.array.__dlpack__(stream=stream)


def capsule_name(capsule):
    get_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)
    return get_name(("PyCapsule_GetName", ctypes.pythonapi))(capsule)


SHARERS = {
    "from_dlpack": tc.from_dlpack,
    "legacy": lambda a: tc.from_dlpack(Legacy(a)),
    "asarray": lambda a: tc.asarray(a, copy=False),
}
EXPORTERS = {
    "from_dlpack": np.from_dlpack,
    "asarray": np.asarray,
}


@pytest.mark.parametrize("dtype", NUMPY_DTYPES)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_dtypes_and_layouts_cross_both_ways(dtype, layout):
    a = samples((3, 4), dtype)
    exported = np.from_dlpack(from_numpy(a, "cpu", layout))
    np.testing.assert_array_equal(exported, a, strict=True)
    assert_same(tc.from_dlpack(exported), a)


@pytest.mark.parametrize("dtype", ALL_DTYPES)
@pytest.mark.parametrize("wrapper", [Foreign, Legacy])
def test_a_capsule_carries_every_dtype(device, dtype, wrapper):
    require(device, dtype)
    a = samples(5, dtype)
    x = from_numpy(a, device)
    if device.kind == "webgpu":
        with pytest.raises(BufferError, match="to_device"):
            tc.from_dlpack(wrapper(x))
        return
    y = tc.from_dlpack(wrapper(x))
    assert y.device == device
    y[1:3] = 1
    a[1:3] = 1
    assert_same(x, a)


@pytest.mark.parametrize("shape", [(), (0,), (2, 0, 3), (1,) * 32], ids=str)
def test_odd_shapes(shape):
    a = np.ones(shape, "float32")
    for share in SHARERS.values():
        for export in EXPORTERS.values():
            np.testing.assert_array_equal(export(share(a)), a, strict=True)


@pytest.mark.parametrize("share", SHARERS)
def test_imported_memory_is_shared_and_read_at_once(share):
    a = np.arange(6, dtype="int32")
    x = SHARERS[share](a[::-2])
    doubled, kept = x * 2, x.copy()
    a[5] = 50
    x[1:] += 10
    assert a.tolist() == [0, 11, 2, 13, 4, 50]
    assert x.tolist() == [50, 13, 11]
    assert (doubled.tolist(), kept.tolist()) == ([10, 6, 2], [5, 3, 1])


@pytest.mark.parametrize("export", EXPORTERS)
def test_exported_memory_is_shared_and_no_result_sees_it_change(export):
    x = tc.arange(4, dtype="int32", device="cpu")
    earlier, view = x + 1, x[1:]
    a = EXPORTERS[export](x)
    later = x + 1
    a[1] = 10
    x[3:] = 30
    assert a.tolist() == x.tolist() == [0, 10, 2, 30]
    assert view.tolist() == [10, 2, 30]
    assert earlier.tolist() == later.tolist() == [1, 2, 3, 4]


def test_two_tensors_over_one_array_may_overlap():
    a = np.arange(100_000, dtype="int32")
    expected = np.concat([a[:1], a[:-1]])
    x, y = tc.from_dlpack(a), tc.from_dlpack(a)
    x[1:] = y[:-1]
    np.testing.assert_array_equal(a, expected)


@pytest.mark.parametrize(
    "copy",
    [
        lambda a, device: tc.asarray(a, device=device),
        lambda a, device: tc.asarray(a[::-1], device=device),
        lambda a, device: tc.asarray(Foreign(a), device=device),
        lambda a, device: tc.from_dlpack(a, device=device, copy=True),
    ],
)
def test_a_copy_is_complete_when_the_call_returns(device, copy):
    a = np.ones(100_000, "float32")
    x = copy(a, device)
    a[:] = 2
    assert x.device == device
    assert_same(x, np.ones_like(a))


def test_a_copy_for_the_cpu_leaves_any_device(device):
    a = samples(5, "float32")
    x = from_numpy(a, device)
    assert x.__dlpack_device__() == ({"cpu": 1, "cuda": 2, "webgpu": 15}[device.kind], device.index)
    for copied in (np.from_dlpack(x, device="cpu", copy=True), np.array(x)):
        np.testing.assert_array_equal(copied, a, strict=True)
        copied[:] = 0
    assert_same(x, a)
    np.testing.assert_array_equal(np.asarray(x, dtype="float64"), a.astype("float64"), strict=True)
    if device.kind != "cpu":
        with pytest.raises(BufferError, match="copy=False"):
            x.__dlpack__(dl_device=CPU, copy=False)
        with pytest.raises(ValueError, match="copy=False"):
            np.asarray(x, copy=False)


@pytest.mark.parametrize("share", ["from_dlpack", "asarray"])
def test_read_only_memory_stays_so(share):
    a = np.arange(3.0)
    a.flags.writeable = False
    x = SHARERS[share](a)
    with pytest.raises(ValueError, match="read-only"):
        x[1:] += 1
    assert not np.from_dlpack(x).flags.writeable
    assert not np.asarray(x).flags.writeable
    with pytest.raises(BufferError, match="read-only"):
        x.__dlpack__()
    writable = x.copy()
    writable += 1
    assert a.tolist() == [0, 1, 2]


def test_the_consumer_chooses_the_version():
    x = tc.ones(2, device="cpu")
    assert capsule_name(x.__dlpack__()) == b"dltensor"
    assert capsule_name(x.__dlpack__(max_version=(0, 8))) == b"dltensor"
    assert capsule_name(x.__dlpack__(max_version=(2, 0))) == b"dltensor_versioned"
    with pytest.raises(ValueError, match="stream"):
        x.__dlpack__(stream=5)
    with pytest.raises(BufferError, match="type 10"):
        x.__dlpack__(dl_device=(10, 0))
    with pytest.raises(AttributeError):
        tc.from_dlpack([1, 2])


@pytest.mark.parametrize("share", SHARERS)
@pytest.mark.parametrize("in_thread", [False, True])
def test_imported_memory_lives_as_long_as_its_last_view(share, in_thread):
    a = np.arange(4.0)
    alive = weakref.ref(a)
    views = [SHARERS[share](a)[2:]]
    del a
    gc.collect()
    assert views[0].tolist() == [2, 3]
    assert alive() is not None
    if in_thread:
        thread = threading.Thread(target=views.clear)
        thread.start()
        thread.join()
    views.clear()
    gc.collect()
    assert alive() is None


@pytest.mark.parametrize("export", [*EXPORTERS.values(), lambda x: x.__dlpack__()])
def test_exported_memory_lives_as_long_as_its_holder(export):
    gc.collect()
    before = tc.memory_stats("cpu")["live_bytes"]
    holder = export(tc.ones(100_000, dtype="uint8", device="cpu"))
    assert tc.memory_stats("cpu")["live_bytes"] >= before + 100_000
    del holder
    assert tc.memory_stats("cpu")["live_bytes"] == before
