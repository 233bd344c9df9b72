"""Timing one library, in a process that loads no other."""

import os
import signal
import statistics
import sys
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from time import perf_counter
from typing import Any

import numpy as np
from libraries import ENTRANTS, Array
from numpy.typing import NDArray
from suites import workloads
from turns import alone, beside_others

LEAST_BATCHES = 5
CPU_SECONDS = 0.3
GPU_SECONDS = 0.2
CALLS_PER_GPU_BATCH = 10
WAKING_SECONDS = 0.4
"""Under Vulkan an idle card lowers its clock, and raises it only after about 0.3 s of work."""
LONG_CALL_SECONDS = 0.005
"""Beside so long a call, the wait for a GPU is too short to be worth sharing among several."""
SAMPLED_ELEMENTS = 1000
SAMPLED_DRAWS = 2**20


@dataclass(frozen=True)
class Measurement:
    milliseconds: float
    sample: NDArray[np.float64]
    """Evenly spaced elements of the results, or quantiles of random ones."""
    tolerance: float
    traffic: int | None
    """The bytes of Tercet's inputs and results, if they are all dense."""

    def agrees_with(self, other: "Measurement") -> bool:
        if self.sample.shape != other.sample.shape:
            return False
        error = np.linalg.norm(self.sample - other.sample)
        return bool(error <= self.tolerance * np.linalg.norm(other.sample))


def _sample(result: NDArray[Any]) -> NDArray[np.float64]:
    places = np.linspace(0, result.size - 1, SAMPLED_ELEMENTS).astype(np.int64)
    return result.ravel()[places].astype(np.float64)


def _quantiles(draws: NDArray[Any]) -> NDArray[np.float64]:
    some = draws.ravel()[:: max(draws.size // SAMPLED_DRAWS, 1)]
    return np.quantile(some.astype(np.float64), np.linspace(0.01, 0.99, 99))


def _traffic(inputs: list[Array], results: tuple[Array, ...]) -> int | None:
    arrays = {id(array): array for array in (*inputs, *results)}.values()
    if not all(type(array) is type(results[0]) for array in arrays):
        return None
    return sum(int(array.nbytes) for array in arrays)


class Trial:
    """A workload that one library has compiled and run once, and that can now be timed."""

    def __init__(self, entrant: str, device: str, name: str, patience: int) -> None:
        warnings.simplefilter("ignore")
        # JAX would otherwise claim most of a GPU's memory at once.
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
        workload = workloads(device)[name]
        self._device = device
        signal.alarm(patience)
        try:
            self._library = library = ENTRANTS[entrant].open(device)
            self._inputs = [
                source.load(library, seed) for seed, source in enumerate(workload.inputs)
            ]
            self._compute = library.compile(lambda *arrays: workload.compute(library, *arrays))
            results = self._run(1)
        finally:
            signal.alarm(0)
        describe, self._tolerance = (_quantiles, 1e-2) if workload.is_random else (_sample, 1e-3)
        self._sample = np.concatenate([describe(library.to_host(result)) for result in results])
        self._traffic = _traffic(self._inputs, results) if library.package == "tercet" else None

    def _run(self, calls: int) -> tuple[Array, ...]:
        for _ in range(calls):
            value = self._compute(*self._inputs)
            results = value if isinstance(value, tuple) else (value,)
            self._library.start(results)
        self._library.finish(results)
        return results

    def _seconds_for(self, calls: int) -> float:
        began = perf_counter()
        results = self._run(calls)
        elapsed = perf_counter() - began
        del results
        return elapsed

    def time(self, rounds: int = 1) -> list[float]:
        """The seconds of some calls, after one that warms the caches, in one of so many rounds."""
        on_cpu = self._device == "cpu"
        is_short = self._seconds_for(1) < LONG_CALL_SECONDS
        calls = CALLS_PER_GPU_BATCH if is_short and not on_cpu else 1
        awake = perf_counter() + WAKING_SECONDS
        while self._device == "webgpu" and perf_counter() < awake:
            self._run(calls)
        budget = (CPU_SECONDS if on_cpu else GPU_SECONDS) / rounds
        seconds: list[float] = []
        while len(seconds) * rounds < LEAST_BATCHES or budget > 0:
            elapsed = self._seconds_for(calls)
            seconds.append(elapsed / calls)
            budget -= elapsed
        return seconds

    def finish(self, seconds: list[float]) -> Measurement:
        self._inputs.clear()
        milliseconds = 1000 * statistics.median(seconds)
        return Measurement(milliseconds, self._sample, self._tolerance, self._traffic)


def _measure(entrant: str, device: str, name: str, patience: int) -> Measurement:
    with beside_others():
        trial = Trial(entrant, device, name, patience)
    with alone():
        measurement = trial.finish(trial.time())
    cores = len(os.sched_getaffinity(0))
    print(f"  {name}, {entrant}, {cores} cores: {measurement.milliseconds:.4g} ms", file=sys.stderr)
    return measurement


class LibraryProcess:
    """The process of one library, on some cores or on all."""

    def __init__(self, entrant: str, cores: Sequence[int] | None = None) -> None:
        self.entrant = entrant
        self._cores = cores or os.sched_getaffinity(0)
        self._start()

    def _start(self) -> None:
        # The cores are set before any library is loaded and counts them.
        setting = (0, self._cores)
        self._pool = ProcessPoolExecutor(1, get_context("spawn"), os.sched_setaffinity, setting)

    def attempt[T](self, name: str, function: Callable[..., T], *arguments: object) -> T | None:
        """None if the library lacks the workload `name`, or fails in it, which is reported."""
        try:
            return self._pool.submit(function, *arguments).result()
        except NotImplementedError:
            return None
        except Exception as error:
            print(f"{self.entrant} failed in {name}: {error!r:.200}", file=sys.stderr)
            # The failure may have left the library or its device unusable.
            self.close()
            self._start()
            return None

    def close(self) -> None:
        self._pool.shutdown()


def measure_all(
    entrant: str,
    device: str,
    names: list[str],
    jobs: int = 1,
    patience: int = 0,
    cores: Sequence[int] | None = None,
) -> dict[str, Measurement]:
    """Leaves out the workloads that the library lacks, and reports those in which it fails."""
    measurements = {}
    waiting = iter(names)

    def work() -> None:
        process = LibraryProcess(entrant, cores)
        for name in waiting:
            if measurement := process.attempt(name, _measure, entrant, device, name, patience):
                measurements[name] = measurement
        # Leaving a GPU disturbs the others on it.
        with beside_others():
            process.close()

    with ThreadPoolExecutor(jobs) as pool:
        for worker in [pool.submit(work) for _ in range(jobs)]:
            worker.result()
    return measurements
