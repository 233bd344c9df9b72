""".npy files and text tables."""

import gzip
import io
import os
import resource
import stat
import struct
import threading
from importlib.resources import files

import numpy as np
import pytest

import tercet as tc

from helpers import ML_FLOATS, NUMPY_DTYPES, assert_same, from_numpy, require, samples


@pytest.fixture
def path(tmp_path):
    return tmp_path / "données.npy"


def npy_bytes(a, version=None):
    stream = io.BytesIO()
    np.lib.format.write_array(stream, a, version)
    return stream.getvalue()


def with_header(literal, data=b""):
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(literal)) + literal.encode() + data


def header(descr="'<f4'", order="False", shape="(1,)"):
    return f"{{'descr': {descr}, 'fortran_order': {order}, 'shape': {shape}, }}"


@pytest.mark.parametrize("dtype", NUMPY_DTYPES)
def test_npy_agrees_with_numpy(device, path, dtype):
    require(device, dtype)
    a = samples((3, 5), dtype)
    tc.io.save(path, from_numpy(a, device))
    np.testing.assert_array_equal(np.load(path), a, strict=True)
    np.save(path, a)
    x = tc.io.load(str(path), device=device)
    assert x.device == device
    assert_same(x, a)


@pytest.mark.parametrize("shape", [(), (0,), (2, 0, 3), (1,) * 32, (1500, 1001)], ids=str)
def test_npy_of_any_shape(device, path, shape):
    a = samples(shape, "int32")
    tc.io.save(path, from_numpy(a, device, "transposed"))
    np.testing.assert_array_equal(np.load(path), a, strict=True)
    assert (path.stat().st_size - a.nbytes) % 64 == 0
    assert_same(tc.io.load(path, device=device), a)


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)], ids=str)
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("descr", ["<f8", ">f8", ">u2", ">c8"])
def test_npy_versions_and_orders(path, version, order, descr):
    a = samples((3, 5, 7), descr[1:])
    path.write_bytes(npy_bytes(a.astype(descr, order=order), version))
    assert_same(tc.io.load(path, device="cpu"), a)


def test_npy_from_other_writers(path):
    literal = '{"shape":(2L,1L),"fortran_order":False,"descr":"u1"}\n'
    path.write_bytes(with_header(literal, b"\x01\x02 and more"))
    assert tc.io.load(path, device="cpu").tolist() == [[1], [2]]


def test_load_allocates_only_the_result(path):
    a = samples(1 << 20, "uint8")
    np.save(path, a)
    before = tc.memory_stats("cpu")["allocated_bytes"]
    tc.eval(tc.io.load(path, device="cpu"))
    assert tc.memory_stats("cpu")["allocated_bytes"] - before < 1.5 * a.nbytes


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"1,2,3\n4,5,6\n", "loadtxt"),
        (b"PK\x03\x04", "npz"),
        (b"\x93NUMPY\x04\x00", "version is 4"),
        (b"\x93NUMPY\x02\x00\xff\xff\xff\xff{", "cut short"),
        (npy_bytes(np.array([{}])), "pickled"),
        (npy_bytes(np.zeros(2, "i4,f4")), "records"),
        (npy_bytes(np.array(["ab"])), "<U2"),
        (with_header(header(shape=f"({2**40},)"), b"1234"), "cut short"),
        (with_header(header(shape=f"({2**32}, {2**32})"), b"1234"), "cut short"),
        (with_header(header(shape=f"({2**64},)")), "length"),
        (with_header(header(shape="(-1,)")), "length"),
        (with_header(header(shape="(1 1)"), b"1234"), r"needs \)"),
        (with_header(header(shape=str((1,) * 33)), b"1234"), "32 axes"),
        (with_header(header(order="1"), b"1234"), "False"),
        (with_header(header(descr="''"), b"1234"), "no dtype"),
        (with_header("{'descr': '<f4', 'shape': ()}", b"1234"), "fortran_order"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_load_refuses(path, contents, message):
    path.write_bytes(contents)
    with pytest.raises(ValueError, match=f"load: .*données.npy.*{message}"):
        tc.io.load(path)


def test_load_refuses_every_truncation(path):
    whole = npy_bytes(np.arange(5, dtype="int16"))
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match=r"cut short|not a \.npy"):
            tc.io.load(path)


def test_the_system_s_errors_come_through(tmp_path):
    for read in (tc.io.load, tc.io.loadtxt):
        with pytest.raises(FileNotFoundError, match="absent"):
            read(tmp_path / "absent")
        with pytest.raises(IsADirectoryError):
            read(tmp_path)
        with pytest.raises(ValueError, match="null"):
            read("a\0b")
    with pytest.raises(FileNotFoundError, match="absent"):
        tc.io.save(tmp_path / "absent" / "a.npy", tc.ones(1))
    with pytest.raises(IsADirectoryError):
        tc.io.save(tmp_path, tc.ones(1))


def test_a_failed_save_leaves_the_old_file_alone(path):
    path.write_bytes(b"old")
    for dtype in ML_FLOATS:
        with pytest.raises(TypeError, match=f"save: .*{dtype}"):
            tc.io.save(path, tc.ones(1, dtype=dtype))
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            tc.io.save(path, tc.ones(10_000, device="cpu"))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert path.read_bytes() == b"old"
    assert list(path.parent.iterdir()) == [path]


def test_save_keeps_links_permissions_and_pipes(path):
    x = tc.ones(2, device="cpu")
    path.touch(mode=0o600)
    link = path.with_name("link")
    link.symlink_to(path)
    tc.io.save(link, x)
    assert link.is_symlink()
    assert stat.S_IMODE(path.stat().st_mode) == 0o600

    pipe = path.with_name("pipe")
    os.mkfifo(pipe)
    writer = threading.Thread(target=tc.io.save, args=(pipe, x), daemon=True)
    writer.start()
    assert pipe.read_bytes() == path.read_bytes()
    writer.join()


@pytest.fixture
def read(tmp_path):
    """Reads a table from the given text or bytes."""

    def read(contents, **options):
        path = tmp_path / "table.txt"
        path.write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return tc.io.loadtxt(path, **{"device": "cpu", **options})

    return read


def test_loadtxt_reads_the_digits(device):
    digits = files("sklearn.datasets.data") / "digits.csv.gz"
    x = tc.io.loadtxt(digits, delimiter=",", device=device)
    assert x.device == device
    assert_same(x, np.loadtxt(digits, delimiter=","))


@pytest.mark.parametrize("dtype", NUMPY_DTYPES)
def test_loadtxt_reads_what_numpy_writes(read, dtype):
    a = samples((400, 9), dtype)
    stream = io.BytesIO()
    np.savetxt(stream, a, fmt="%.18e" if a.dtype.kind in "fc" else "%d", header="a comment")
    assert_same(read(stream.getvalue(), dtype=dtype), a)


@pytest.mark.parametrize("ndmin", [0, 1, 2])
@pytest.mark.parametrize("usecols", [None, 0, (-1, 0, 0)], ids=str)
@pytest.mark.parametrize("text", ["1", "1 2 3", "1\n2\n", "1 2\n3 4", ""], ids=repr)
@pytest.mark.filterwarnings("ignore:.*no data")
def test_loadtxt_shapes(read, text, usecols, ndmin):
    options = {"usecols": usecols, "ndmin": ndmin}
    assert_same(read(text, **options), np.loadtxt(io.StringIO(text), **options))


@pytest.mark.parametrize(
    ("contents", "options"),
    [
        ("1.5,-2\n3,4e3\n", {}),
        ("1.5,-2\r\n3,4e3\r\n", {"delimiter": ","}),
        ("1.5,-2\r3,4e3", {"delimiter": ","}),
        ("\ufeff1.5,-2\n3,4e3\n", {}),
        ("\n# a, b; c\n1.5,-2 # d; e\n  \n,\n3,4e3\n\n", {}),
        (" 1.5 ,\t-2\n+3, 4E+3 \n", {}),
        ("\xa01.5,\u22122\n3\xa0,4e3\n", {}),
        ('"1.5","-2"\n" 3",4e3\n', {}),
        ("1.5,-2,\n3,4e3,,\n", {}),
        ("1.5;-2\n3;4e3\n", {}),
        ("1.500;-2\n3;4000.0\n", {}),
        ("1.500;-2\n3;4000\n", {"decimal": "."}),
        ("1.5\t-2\n3\t4e3\n", {}),
        ("1.5\t-2\t\n3\t4e3\n", {"delimiter": "\t"}),
        ("  1.5   -2\n    3  4e3\n", {}),
        ("1,5;-2\n3;4,0e3\n", {"decimal": ","}),
        ('"1,5",-2\n3,4e3\n', {"decimal": ",", "delimiter": ","}),
        ('A "title\n\nx,y\n1.5,-2\n3,4e3\n', {"skiprows": 3}),
        ('"a, ""b"" #1",1.5,-2\n,3,4e3,extra\n', {"usecols": (1, 2)}),
        (gzip.compress(b"1.5,-2\n", mtime=0) + gzip.compress(b"3,4e3\n", mtime=0), {}),
    ],
)
def test_loadtxt_reads_text_as_people_save_it(read, contents, options):
    assert read(contents, **options).tolist() == [[1.5, -2], [3, 4000]]


def test_loadtxt_reads_lines_across_its_buffer(read):
    assert_same(read("7\r\n" * 100_000), np.full(100_000, 7.0))
    assert_same(read("7 " * 100_000), np.full(100_000, 7.0))
    with pytest.raises(ValueError, match="line 100001,"):
        read("7\r\n" * 100_000 + "x")


def test_loadtxt_keeps_extremes(read):
    assert read(f"{-(2**63)} {2**63 - 1}", dtype="int64").tolist() == [-(2**63), 2**63 - 1]
    assert read(f"{2**64 - 1}", dtype="uint64").item() == 2**64 - 1
    assert read(f"{2**53 + 1}", dtype="float64").item() == 2.0**53
    specials = "nan -inf Infinity 1e999 1e-999 5e-324 .5 5."
    assert_same(read(specials), np.loadtxt(io.StringIO(specials)))


@pytest.mark.parametrize(
    ("contents", "options", "message"),
    [
        ("# c\nx,y\n1,2\n", {}, "line 2, column 1: 'x' .*skiprows=2"),
        ("1,5\n2,5\n", {}, "line 1, column 1: '1,5' .*delimiter=','.*decimal=','"),
        ("1,234.5\n", {}, "'1,234.5' .*groups digits"),
        ("1;2,5\n", {}, "column 2: '2,5' .*decimal=','"),
        ("1;2.5\n", {"decimal": ","}, "column 2: '2.5' .*decimal='.'"),
        ("1;2\n", {"delimiter": ","}, "'1;2' .*delimiter=';'"),
        ("1\t2\n", {"delimiter": ","}, r"delimiter='\\t'"),
        ("1,2,3\n4,,6\n", {}, "line 2, column 2: '' is empty"),
        ("1\t2\t3\n4\t\t6\n", {"usecols": 1}, "line 2, column 2: '' is empty"),
        ("1,2,3\n4,5,\n", {}, "line 2: .* 2 columns, but line 1 has 3"),
        ("1 2\n4 5 6\n", {"usecols": -1}, "line 2: .* 3 columns"),
        ("1 2\n", {"usecols": 2}, "line 1: usecols has 2"),
        ("1 2\n3 N/A\n", {}, "line 2, column 2: 'N/A' .*usecols"),
        ("1,2\n#N/A,4\n", {"delimiter": ","}, "line 2, column 1: '#N/A'"),
        ("2 1.#INF\n", {}, "'1.#INF'"),
        ("1 234\t5\n", {}, "'1 234' is several numbers"),
        ("1;2\n3;4.000\n", {}, "line 2, column 2: '4.000' .*decimal='.'"),
        ("1 (5)\n", {"dtype": "complex64"}, r"'\(5\)' is not a number"),
        ("1 12%\n", {}, "'12%'"),
        ("1 2\0\n", {}, r"'2\\x00'"),
        (b"1 caf\xe9\n", {}, r"'caf\\xe9'"),
        ('1 "2\n', {}, "line 1: a quote"),
        ("1 2j\n", {}, "complex dtype"),
        ("1.5\n", {"dtype": "int32"}, "'1.5' is not an integer"),
        ("300\n", {"dtype": "uint8"}, "'300' does not fit uint8"),
        (f"{2**53 + 1}\n", {}, "would be rounded"),
        ("1\n".encode("utf-16"), {}, "UTF-16"),
        (gzip.compress(b"1 2\n" * 1000, mtime=0)[:-9], {}, "cut short"),
        (gzip.compress(b"1 2\n", mtime=0)[:-8] + bytes(8), {}, "damaged"),
        ("1\n", {"skiprows": -1}, "skiprows"),
        ("1\n", {"ndmin": 3}, "ndmin"),
        ("1\n", {"delimiter": "."}, "delimiter"),
    ],
)
def test_loadtxt_says_what_is_wrong(read, contents, options, message):
    with pytest.raises(ValueError, match=f"loadtxt: .*{message}"):
        read(contents, **options)
