"""What is timed. Every library runs the same plain code, with no hints."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from inputs import Graph, Input, Integers, Reals
from libraries import Array, Library

MEBI = 2**20


@dataclass(frozen=True)
class Workload:
    compute: Callable[..., Any]
    """Takes a `Library` and the inputs, and gives an array or a tuple of them."""
    inputs: list[Input]


def black_scholes(lib: Library, spot: Array, strike: Array, years: Array) -> Array:
    rate, volatility = 0.02, 0.3

    def normal_cdf(z: Array) -> Array:
        return 0.5 + 0.5 * lib.erf(z * 0.5**0.5)

    deviation = volatility * lib.xp.sqrt(years)
    score = (lib.xp.log(spot / strike) + (rate + volatility**2 / 2) * years) / deviation
    discounted = strike * lib.xp.exp(-rate * years)
    return spot * normal_cdf(score) - discounted * normal_cdf(score - deviation)


def heat_step(_lib: Library, grid: Array) -> Array:
    inside = grid[1:-1, 1:-1]
    neighbours = grid[2:, 1:-1] + grid[:-2, 1:-1] + grid[1:-1, 2:] + grid[1:-1, :-2]
    return inside + 0.2 * (neighbours - 4 * inside)


def softmax(lib: Library, scores: Array) -> Array:
    weights = lib.xp.exp(scores - lib.xp.max(scores, axis=1, keepdims=True))
    return weights / lib.xp.sum(weights, axis=1, keepdims=True)


def layer_norm(lib: Library, features: Array, gain: Array) -> Array:
    deviations = features - lib.xp.mean(features, axis=1, keepdims=True)
    variance = lib.xp.mean(deviations * deviations, axis=1, keepdims=True)
    return gain * deviations / lib.xp.sqrt(variance + 1e-5)


def adam_step(
    lib: Library, weights: Array, gradient: Array, mean: Array, square: Array
) -> tuple[Array, Array, Array]:
    mean = 0.9 * mean + 0.1 * gradient
    square = 0.999 * square + 0.001 * gradient * gradient
    return weights - 1e-3 * mean / (lib.xp.sqrt(square) + 1e-8), mean, square


def n_body_potential(lib: Library, x: Array, y: Array, z: Array, masses: Array) -> Array:
    def squared_gaps(coordinate: Array) -> Array:
        gaps = coordinate[:, None] - coordinate[None, :]
        return gaps * gaps

    distances = lib.xp.sqrt(squared_gaps(x) + squared_gaps(y) + squared_gaps(z) + 0.01)
    return lib.xp.sum(masses / distances, axis=1)


def oscillators(_lib: Library, position: Array, velocity: Array) -> tuple[Array, Array]:
    for _ in range(50):
        velocity = velocity - 0.01 * position
        position = position + 0.01 * velocity
    return position, velocity


def _kernels(scale: int) -> dict[str, Workload]:
    graphs: list[Input] = [Graph(scale * MEBI // 4)] * 2
    return {
        "broadcast_add_i32": Workload(
            lambda _lib, a, b: a + b,
            [Integers((scale * 64, 1, 64, 64), 999), Integers((64, 64, 1), 999)],
        ),
        "broadcast_divide_i32": Workload(
            lambda _lib, a, b: a // b,
            [Integers((scale * 4096, 4096), MEBI), Integers((4096,), 1000, low=1)],
        ),
        "gather": Workload(
            lambda lib, x, indices: lib.xp.take_along_axis(x, indices, axis=1),
            [Reals((scale * 2048, 4096)), Integers((scale * 2048, 4096), 4096, dtype=np.int64)],
        ),
        "scatter_prod": Workload(
            lambda lib, *operands: lib.scatter(*operands, "prod"),
            [
                Reals((16384, 64)),
                Integers((scale * 131072,), 16384, dtype=np.int64),
                Reals((scale * 131072, 64), 0.9, 1.1),
            ],
        ),
        "scatter_sum_few_bins": Workload(
            lambda lib, *operands: lib.scatter(*operands, "sum"),
            [
                Reals((256,)),
                Integers((scale * 4 * MEBI,), 256, dtype=np.int64),
                Reals((scale * 4 * MEBI,)),
            ],
        ),
        "pad_i32": Workload(
            lambda lib, x: lib.pad(x, 3, -1), [Integers((scale * 250, 250, 250), 999)]
        ),
        "prefix_sum_i32": Workload(
            lambda lib, x: lib.xp.cumulative_sum(x, dtype=lib.xp.int32),
            [Integers((scale * 16 * MEBI,), 9)],
        ),
        "csr_add": Workload(lambda lib, a, b: lib.stored_values(a + b), graphs),
        "csr_multiply": Workload(
            lambda lib, a, b: lib.stored_values(lib.sparse_product(a, b)), graphs
        ),
    }


def _formulas(scale: int) -> dict[str, Workload]:
    bodies = 4096 if scale == 1 else 16384
    return {
        "black_scholes": Workload(black_scholes, [Reals((scale * 8 * MEBI,), 0.5, 5)] * 3),
        "heat_step": Workload(heat_step, [Reals((scale * 4096, 4096))]),
        "softmax": Workload(softmax, [Reals((scale * 8192, 2048))]),
        "layer_norm": Workload(layer_norm, [Reals((scale * 16384, 1024)), Reals((1024,))]),
        "adam_step": Workload(adam_step, [Reals((scale * 8 * MEBI,), 0.1)] * 4),
        "n_body_potential": Workload(n_body_potential, [Reals((bodies,), 0.1)] * 4),
    }


def _single_operations(scale: int) -> dict[str, Workload]:
    vector = Reals((scale * 16 * MEBI,))
    side = 1536 if scale == 1 else 4096
    nodes = scale * MEBI // 4
    return {
        "add": Workload(lambda _lib, a, b: a + b, [vector, vector]),
        "exp": Workload(lambda lib, x: lib.xp.exp(x), [vector]),
        "add_transposed": Workload(
            lambda _lib, a, b: a + b.T, [Reals((scale * 4096, 4096)), Reals((4096, scale * 4096))]
        ),
        "column_sums": Workload(
            lambda lib, x: lib.xp.sum(x, axis=0), [Reals((scale * 65536, 256), 0)]
        ),
        "sort": Workload(lambda lib, x: lib.xp.sort(x), [Reals((scale * 2 * MEBI,))]),
        "top_k": Workload(lambda lib, x: lib.largest(x, 16), [Reals((scale * 256, 32768))]),
        "matmul": Workload(lambda _lib, a, b: a @ b, [Reals((side, side))] * 2),
        "spmv": Workload(lambda _lib, a, x: a @ x, [Graph(nodes), Reals((nodes,))]),
    }


def workloads(device: str) -> dict[str, Workload]:
    """By "group/name". A GPU's inputs are about eight times as large as the CPU's."""
    scale = 1 if device == "cpu" else 8
    groups = {
        "kernels": _kernels(scale),
        "formulas": _formulas(scale),
        "single": _single_operations(scale),
        "programs": {"small_arrays": Workload(oscillators, [Reals((16,))] * 2)},
    }
    return {f"{group}/{name}": row for group, rows in groups.items() for name, row in rows.items()}
