"""The environment variables and limits that set up the CPU."""

import os
import subprocess
import sys

import pytest


def run(code, **settings):
    environment = {**os.environ, "TERCET_NUM_THREADS": "", **settings}
    command = [sys.executable, "-c", code]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)


@pytest.mark.parametrize("target", ["avx1024", "AVX2"])
def test_an_unknown_target_is_a_device_error(target):
    result = run("import tercet; tercet.ones(3, device='cpu')", TERCET_CPU_TARGET=target)
    assert f"DeviceError: cpu is not available: TERCET_CPU_TARGET is '{target}'" in result.stderr


@pytest.mark.parametrize("count", ["0", "-2", "3x", "99999999999"])
def test_a_bad_thread_count_is_a_value_error(count):
    result = run("import tercet; tercet.get_num_threads()", TERCET_NUM_THREADS=count)
    assert f"ValueError: TERCET_NUM_THREADS has to be a positive integer, not '{count}'" in (
        result.stderr
    )


def test_the_default_thread_count_follows_the_affinity():
    core = min(os.sched_getaffinity(0))
    code = f"import os, tercet; os.sched_setaffinity(0, [{core}]); print(tercet.get_num_threads())"
    assert run(code).stdout == "1\n"
