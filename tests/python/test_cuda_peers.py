"""DLPack with PyTorch, CuPy and JAX on CUDA, where they are installed: no copy, and no race."""

import os

import numpy as np
import pytest

import tercet as tc

SIZE = 1 << 26


@pytest.fixture
def cuda(device):
    if device.kind != "cuda":
        pytest.skip("the peers share CUDA's memory")
    return device


def slow_sevens(cuda):
    """Work that is still running when the call that started it returns."""
    x = tc.ones((4096, 4096), dtype=tc.float32, device=cuda)
    return tc.reshape((x @ x @ x) / 4096**2 * 7, (-1,))


def test_torch(cuda):
    torch = pytest.importorskip("torch")
    with torch.cuda.stream(torch.cuda.Stream()):
        theirs = torch.zeros(SIZE, device="cuda")
        torch.cuda._sleep(200_000_000)
        theirs += 3
        ours = tc.from_dlpack(theirs)
        assert tc.min(ours).item() == 3
        ours[1::2] = 5
        assert torch.from_dlpack(ours).data_ptr() == theirs.data_ptr()
        assert theirs[:2].tolist() == [3, 5]
        assert bool((torch.from_dlpack(slow_sevens(cuda)) == 7).all())
    for dtype in ["bfloat16", "float8_e4m3fn", "bool", "complex64"]:
        back = torch.from_dlpack(tc.from_dlpack(theirs[1:6].to(getattr(torch, dtype))))
        assert back.dtype == getattr(torch, dtype)
    assert (tc.from_dlpack(theirs[1:]) + 1)[-2:].tolist() == [4, 6]


def test_cupy(cuda):
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Stream(non_blocking=True):
        theirs = cupy.zeros(SIZE, "float32")
        for _ in range(200):
            theirs += 1
        ours = tc.from_dlpack(theirs)
        assert tc.min(ours).item() == 200
        assert cupy.from_dlpack(ours).data.ptr == theirs.data.ptr
        assert bool((cupy.from_dlpack(slow_sevens(cuda)) == 7).all())


def test_jax(cuda):
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jnp = pytest.importorskip("jax.numpy")
    theirs = jnp.ones((4096, 4096)) @ jnp.ones((4096, 4096))
    ours = tc.from_dlpack(theirs)
    assert tc.min(ours).item() == 4096
    assert jnp.from_dlpack(ours).unsafe_buffer_pointer() == theirs.unsafe_buffer_pointer()
    assert np.all(np.asarray(jnp.from_dlpack(slow_sevens(cuda))) == 7)
