"""Writing tables of text."""

import gzip

import numpy as np
import pytest

import tercet as tc

from helpers import ALL_DTYPES, ML_FLOATS, assert_same, from_numpy, supports


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table.txt"


def any_values(shape, dtype):
    """Random bits, so every magnitude, and for the narrow floats NaN and infinities too."""
    size = np.prod(shape) * np.dtype(dtype).itemsize
    bits = np.random.default_rng(0).integers(2 if dtype == "bool" else 256, size=size)
    return bits.astype("uint8").view(dtype).reshape(shape)


@pytest.mark.filterwarnings("ignore:invalid value")
def test_values_read_back_exactly(device, path):
    for dtype in filter(lambda dtype: supports(device, dtype), ALL_DTYPES):
        a = any_values((40, 7), dtype)
        tc.io.savetxt(path, from_numpy(a, device))
        wide = "float64" if dtype in ML_FLOATS or a.dtype.kind == "f" else dtype
        np.testing.assert_array_equal(np.loadtxt(path, wide), a.astype(wide))
        assert_same(tc.io.loadtxt(path, dtype, device="cpu"), a)


@pytest.mark.parametrize(
    "options",
    [
        {"fmt": "%.18e"},
        {"fmt": "%d", "delimiter": ","},
        {"fmt": "%+9.2f", "newline": "\r\n", "header": "a b\nc", "footer": "100%"},
        {"fmt": "% 012.3E", "header": "x", "comments": ""},
        {"fmt": ["%-6i", "%g", "%#.3G"], "delimiter": ";"},
        {"fmt": "{%05ld} at %.0f: %10.4g}"},
    ],
    ids=lambda options: str(options["fmt"]),
)
def test_patterns_agree_with_numpy(path, options):
    reals = np.array([[1.5, -0.0, 1e-7], [-2.75, 123456789.125, 1e20], [-0.5, 0.1, 100]])
    for a in [reals, np.array([[1, -20, 300]])]:
        np.savetxt(path, a, **options)
        expected = path.read_bytes()
        tc.io.savetxt(path, from_numpy(a, "cpu", "transposed"), **options)
        assert path.read_bytes() == expected


def test_only_fmt_is_a_pattern(path):
    tc.io.savetxt(path, tc.asarray([[1, 2]]), "%d%%", delimiter="%s", newline="%n", header="%d{}")
    assert path.read_text() == "# %d{}%n1%%s2%%n"


def test_vectors_special_values_and_gzip(tmp_path):
    path = tmp_path / "table.txt.gz"
    tc.io.savetxt(path, tc.asarray([0.5, -0.0, -np.nan, -np.inf]), header="x")
    assert gzip.decompress(path.read_bytes()) == b"# x\n0.5\n-0\nnan\n-inf\n"
    tc.io.savetxt(path, tc.asarray([[1 - 2j, 0.25j]]), "%.1f", ",")
    assert gzip.decompress(path.read_bytes()) == b"(1.0-2.0j),(0.0+0.2j)\n"
    tc.io.savetxt(path, tc.zeros((0, 3)))
    assert path.read_bytes().startswith(b"\x1f\x8b")
    assert gzip.decompress(path.read_bytes()) == b""


@pytest.mark.parametrize(
    "fmt", ["%n", "%*d", "%1$d", "%", "%.3s", "%9999999999f", "plain", "%f %f %f", "%d", ["%f"] * 3]
)
def test_a_bad_pattern_leaves_the_old_file_alone(path, fmt):
    path.write_text("old")
    with pytest.raises(ValueError, match="savetxt: fmt"):
        tc.io.savetxt(path, tc.asarray([[1, np.nan]]), fmt)
    assert [file.read_text() for file in path.parent.iterdir()] == ["old"]


def test_savetxt_refuses_other_shapes_and_compressions(path):
    with pytest.raises(ValueError, match=r"savetxt: .*\(1, 1, 1\)"):
        tc.io.savetxt(path, tc.ones((1, 1, 1)))
    with pytest.raises(ValueError, match=r"savetxt: .*gzip"):
        tc.io.savetxt(path.with_suffix(".xz"), tc.ones(1))
