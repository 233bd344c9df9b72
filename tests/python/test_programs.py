"""Random programs give the same results fused, unfused and in NumPy."""

import os
import subprocess
import sys

import numpy as np

import tercet as tc

import programs


def test_fused_unfused_and_numpy_agree(device, tmp_path):
    # Each kernel of a GPU has to be compiled, so it gets fewer programs.
    seeds = 300 if device == tc.Device("cpu") else 12
    path = tmp_path / "unfused.npz"
    command = [sys.executable, programs.__file__, path, str(seeds), str(device)]
    subprocess.run(command, check=True, env=os.environ | {"TERCET_FUSION": "0"})
    unfused = np.load(path)
    fused = programs.run_all(tc, seeds, device)
    with np.errstate(all="ignore"):
        expected = programs.run_all(np, seeds, "cpu")
    for name, result in fused.items():
        np.testing.assert_array_equal(result, unfused[name], err_msg=name, strict=True)
        np.testing.assert_array_equal(result, expected[name], err_msg=name, strict=True)


def test_fusion_can_be_turned_off():
    script = "import tercet as tc; print(tc.explain(tc.ones(3) * 2 + 1))"
    settings = os.environ | {"TERCET_FUSION": "0"}
    assert subprocess.check_output([sys.executable, "-c", script], env=settings)[:9] == b"0 kernels"
