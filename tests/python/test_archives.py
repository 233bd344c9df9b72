""".npz archives and safetensors files."""

import io
import json
import resource
import struct
import zipfile

import numpy as np
import pytest
import safetensors
import safetensors.numpy

import tercet as tc

from helpers import ALL_DTYPES, NUMPY_DTYPES, assert_same, from_numpy, samples, supports

METHODS = {"savez": zipfile.ZIP_STORED, "savez_compressed": zipfile.ZIP_DEFLATED}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "modèle"


def arrays_of(device, dtypes):
    """One of each dtype, in several shapes. The last is written in more than one piece."""
    shapes = [(3, 5), (), (2, 0), (7,)]
    usable = [dtype for dtype in dtypes if supports(device, dtype)]
    arrays = {dtype: samples(shapes[i % 4], dtype) for i, dtype in enumerate(usable)}
    return arrays | {"couche/é": np.arange(1100 * 1000, dtype="int32").reshape(1100, -1) // 999}


def tensors_of(arrays, device):
    layouts = {name: "transposed" if a.size > 100 else "contiguous" for name, a in arrays.items()}
    return {name: from_numpy(a, device, layouts[name]) for name, a in arrays.items()}


def assert_holds(tensors, arrays, device):
    assert tensors.keys() == arrays.keys()
    for name, x in tensors.items():
        assert x.device == device
        assert_same(x, arrays[name])


def assert_refused_before_allocating(load, path, message):
    before = tc.memory_stats("cpu")["allocated_bytes"]
    with pytest.raises(ValueError, match=f"{load.__name__}: .*modèle.*{message}"):
        load(path, device="cpu")
    assert tc.memory_stats("cpu")["allocated_bytes"] == before


def npy(a, claimed_shape=None):
    stream = io.BytesIO()
    if claimed_shape is None:
        np.save(stream, a)
        return stream.getvalue()
    header = np.lib.format.header_data_from_array_1_0(a) | {"shape": claimed_shape}
    np.lib.format.write_array_header_1_0(stream, header)
    return stream.getvalue() + a.tobytes()


def write_zip(path, members, method=zipfile.ZIP_STORED, **claims):
    """`claims` replace what the directory says of the last member."""
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, contents in members:
            archive.writestr(name, contents)
        for field, value in claims.items():
            setattr(archive.filelist[-1], field, value)


@pytest.mark.parametrize("save", METHODS)
def test_npz_agrees_with_numpy(device, path, save):
    arrays = arrays_of(device, NUMPY_DTYPES)
    getattr(tc.io, save)(path, **tensors_of(arrays, device))
    with np.load(path) as archive:
        assert archive.files == list(arrays)
        assert {member.compress_type for member in archive.zip.infolist()} == {METHODS[save]}
        for name, a in arrays.items():
            np.testing.assert_array_equal(archive[name], a, strict=True)

    with path.open("wb") as file:
        getattr(np, save)(file, **arrays)
    loaded = tc.io.load(path, device=device)
    assert list(loaded) == list(arrays)
    assert_holds(loaded, arrays, device)


def test_npz_of_unnamed_tensors_and_of_none(path):
    x = tc.ones(2)
    tc.io.savez(path, x, x + 1, last=x + 2)
    with np.load(path) as archive:
        assert {name: a[0] for name, a in archive.items()} == {"arr_0": 1, "arr_1": 2, "last": 3}
    with pytest.raises(ValueError, match="savez: arr_0"):
        tc.io.savez(path, x, arr_0=x)
    tc.io.savez(path)
    with np.load(path) as archive:
        assert archive.files == []
    assert tc.io.load(path) == {}


def test_npz_with_zip64_records_and_other_orders(path, monkeypatch):
    a = samples((300, 400), "float64")
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10)
    write_zip(path, [("first.npy", npy(a)), ("second.npy", npy(a.astype(">f8", order="F")))])
    assert b"PK\x06\x06" in path.read_bytes()[-100:]
    assert_holds(tc.io.load(path, device="cpu"), {"first": a, "second": a}, tc.Device("cpu"))


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_member_names_are_only_keys(tmp_path):
    path = tmp_path / "inner" / "odd.npz"
    path.parent.mkdir()
    names = ["../up.npy", f"{tmp_path}/absolute.npy", "twice.npy", "bare", "twice.npy", ".npy"]
    write_zip(path, [("folder/", b""), *[(name, npy(np.int8(i))) for i, name in enumerate(names)]])
    loaded = tc.io.load(path)
    expected = {"../up": 0, f"{tmp_path}/absolute": 1, "twice": 4, "bare": 3, "": 5}
    assert {name: x.item() for name, x in loaded.items()} == expected
    tc.io.savez(path, **loaded)
    assert tc.io.load(path).keys() == expected.keys()
    assert sorted(tmp_path.rglob("*")) == [path.parent, path]


@pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
def test_npz_refuses_before_allocating(path, method):
    sound = ("sound.npy", npy(np.ones(9)))
    boastful = npy(np.ones(9), claimed_shape=(2**27,))
    for contents, claims, message in [
        (npy(np.array([{}])), {}, "pickled"),
        (b"some notes", {}, r"not a \.npy"),
        (boastful, {}, "cut short"),
        (boastful, {"file_size": 2**31 - 1}, "cut short"),
        (boastful, {"file_size": 2**40, "compress_size": 2**40}, "cut short"),
    ]:
        write_zip(path, [sound, ("bad.npy", contents)], method, **claims)
        assert_refused_before_allocating(tc.io.load, path, f"member 'bad.npy'.*{message}")


@pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
def test_npz_refuses_damage(path, method):
    members = [("a.npy", npy(samples(9, "float32")))]
    write_zip(path, members, method, CRC=1)
    with pytest.raises(ValueError, match=r"damaged.*CRC"):
        tc.io.load(path)
    write_zip(path, members, method)
    whole = path.read_bytes()
    for length in range(2, len(whole), 11):
        path.write_bytes(whole[:length])
        assert_refused_before_allocating(tc.io.load, path, "cut short")


def test_safetensors_agrees_with_the_reference(device, path):
    arrays = arrays_of(device, [dtype for dtype in ALL_DTYPES if dtype != "complex128"])
    metadata = {"format": "pt", 'quote " and \n': "é"}
    reference = safetensors.numpy.save(arrays, metadata)
    tc.io.save_safetensors(path, tensors_of(arrays, device), metadata)
    # As bytes, since the reference cannot give NumPy the narrow floats.
    assert dict(safetensors.deserialize(path.read_bytes())) == dict(
        safetensors.deserialize(reference)
    )
    with safetensors.safe_open(path, "numpy") as file:
        assert file.metadata() == metadata

    path.write_bytes(reference)
    assert_holds(tc.io.load_safetensors(path, device=device), arrays, device)
    assert tc.io.load_safetensors_metadata(path) == metadata


def test_safetensors_are_aligned_and_may_be_none(path):
    tc.io.save_safetensors(path, {"a": tc.ones(3, dtype="int8"), "b": tc.ones(1, dtype="int32")})
    contents = path.read_bytes()
    (length,) = struct.unpack_from("<Q", contents)
    assert length % 8 == 0
    assert json.loads(contents[8 : 8 + length])["b"]["data_offsets"] == [0, 4]
    tc.io.save_safetensors(path, {})
    assert safetensors.numpy.load_file(path) == {}
    assert (tc.io.load_safetensors(path), tc.io.load_safetensors_metadata(path)) == ({}, {})


def entry(dtype="I16", shape=(2,), offsets=(0, 4)):
    return {"dtype": dtype, "shape": shape, "data_offsets": offsets}


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ("{", "not a JSON object"),
        ("[" * 100_000 + "]" * 100_000, "JSON object"),
        ({"a": 1}, "tensor 'a': it has no dtype"),
        ({"a": entry(dtype="F4")}, "no dtype for 'F4'"),
        ({"a": entry(shape=[-2])}, "shape has to be"),
        ({"a": entry(shape=[2.0])}, "whole numbers"),
        ({"a": entry(shape=[2] + [1] * 32)}, "at most 32"),
        ({"a": entry(shape=[1])}, "do not suit"),
        ({"a": entry(shape=[2**62, 4, 2**62 + 2])}, "not suit int16"),
        ({"a": entry(offsets=[4, 0])}, r"data_offsets \(4, 0\)"),
        ({"a": entry(offsets=[0])}, r"data_offsets \(0,\)"),
        ({"a": entry(shape=[2**30], offsets=[0, 2**31])}, "cut short"),
        ({"a": entry(shape=[1], offsets=[0, 2])}, "too long"),
        ({"a": entry(shape=[1], offsets=[2, 4])}, "starts at byte 2"),
        ({"a": entry(), "b": entry()}, "tensor 'b': it starts at byte 0"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 40 else "",
)
def test_safetensors_refuses(path, header, message):
    encoded = (header if isinstance(header, str) else json.dumps(header)).encode()
    path.write_bytes(struct.pack("<Q", len(encoded)) + encoded + b"1234")
    assert_refused_before_allocating(tc.io.load_safetensors, path, message)


def test_safetensors_refuses_truncations(path):
    whole = safetensors.numpy.save({"a": np.ones(3), "b": np.ones(2)})
    for length in range(len(whole) - 1, -1, -7):
        path.write_bytes(whole[:length])
        assert_refused_before_allocating(tc.io.load_safetensors, path, "cut short")


def test_a_refused_save_leaves_the_old_file_alone(path):
    path.write_bytes(b"old")
    x = tc.ones(1, device="cpu")
    with pytest.raises(TypeError, match=r"savez: .*bfloat16"):
        tc.io.savez(path, x, tc.astype(x, "bfloat16"))
    with pytest.raises(ValueError, match=r"savez: .*null"):
        tc.io.savez(path, **{"a\0b": x})
    with pytest.raises(TypeError, match=r"save_safetensors: .*complex128"):
        tc.io.save_safetensors(path, {"a": x * 1j})
    with pytest.raises(ValueError, match=r"save_safetensors: .*__metadata__"):
        tc.io.save_safetensors(path, {"__metadata__": x})
    assert [(file, file.read_bytes()) for file in path.parent.iterdir()] == [(path, b"old")]


@pytest.mark.parametrize("length", [300, 100_000])
@pytest.mark.parametrize(
    "save",
    [
        pytest.param(tc.io.savez, id="savez"),
        pytest.param(tc.io.savez_compressed, id="savez_compressed"),
        pytest.param(lambda path, x: tc.io.save_safetensors(path, {"x": x}), id="safetensors"),
        pytest.param(tc.io.savetxt, id="savetxt"),
    ],
)
def test_a_full_disk_leaves_the_old_file_alone(path, save, length):
    path.write_bytes(b"old")
    x = from_numpy(samples(length, "float64"), "cpu")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            save(path, x)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert [(file, file.read_bytes()) for file in path.parent.iterdir()] == [(path, b"old")]
