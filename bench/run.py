"""Times Tercet beside other array libraries, and prints the results as Markdown.

Each library has a process of its own. A time is the median of one call once the library is warm,
with the allocation of the results. On the CPU the libraries take five turns each at a workload. A
GPU is given ten calls, if they are short, and then waited for. WebGPU is compared with the other
libraries on CUDA; `cuda webgpu` times them once for both.
A speed-up is the time of the fastest peer over Tercet's: among those that run each operation at
once ("eager"), and with the compilers too ("all"). Tercet with `compile` is timed on whole programs
only, and has a table of its own.

The exit status is 1 if Tercet fails in a workload, or if two libraries give different answers.
"""

import argparse
import json
import re
import sys
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from libraries import ENTRANTS
from report import ALL, OURS, Row, tables
from rounds import measure_in_rounds
from suites import workloads
from timing import Measurement, measure_all


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("devices", nargs="+", choices=ENTRANTS[OURS].devices)
    parser.add_argument(
        "--only", default="", metavar="PATTERN", help="a regular expression for workloads' names"
    )
    parser.add_argument(
        "--libraries", default=",".join(ENTRANTS), metavar="A,B", help="default: %(default)s"
    )
    parser.add_argument(
        "--jobs",
        type=int,
        default=1,
        help="on a GPU, processes that prepare workloads side by side. Each is timed alone",
    )
    parser.add_argument(
        "--patience",
        type=int,
        default=0,
        metavar="SECONDS",
        help="gives up on a workload that takes longer to prepare",
    )
    parser.add_argument(
        "--save", type=Path, metavar="FILE", help="writes the speed-ups for chart.py"
    )
    arguments = parser.parse_args()
    arguments.libraries = arguments.libraries.split(",")
    if unknown := set(arguments.libraries) - set(ENTRANTS):
        parser.error(f"no library is called {', '.join(sorted(unknown))}")
    try:
        pattern = re.compile(arguments.only)
    except re.error as error:
        parser.error(f"--only {arguments.only!r}: {error}")
    arguments.names = list(filter(pattern.search, workloads(arguments.devices[0])))
    if not arguments.names:
        parser.error(f"no workload matches {arguments.only!r}")
    return arguments


def report(rows: list[Row], libraries: list[str]) -> bool:
    """Prints the tables, and tells whether every answer is sound."""
    print(*tables(rows, libraries), sep="\n\n", end="\n\n")
    faults = []
    for row in rows:
        if dissenters := row.dissenters():
            faults.append(f"{row.name}: the answer differs in {', '.join(dissenters)}.")
        for library in libraries:
            entrant = ENTRANTS[library]
            if (
                entrant.kind == "ours"
                and entrant.enters(row.name)
                and library not in row.measurements
            ):
                faults.append(f"{row.name}: {library} gave no answer.")
    for fault in faults:
        print(fault, end="\n\n")
    return not faults


def main() -> int:
    arguments = parse_arguments()
    chosen = [library for library in ENTRANTS if library in arguments.libraries]
    if absent := [library for library in chosen if find_spec(ENTRANTS[library].package) is None]:
        print(f"Absent, since they are not installed: {', '.join(absent)}.\n")

    @cache
    def measure(library: str, device: str) -> dict[str, Measurement]:
        print(f"Timing {library} on {device}", file=sys.stderr)
        names = [*filter(ENTRANTS[library].enters, arguments.names)]
        # JAX is slower beside other processes on its card, even idle ones.
        jobs = 1 if ENTRANTS[library].package == "jax" else arguments.jobs
        return measure_all(library, device, names, jobs, arguments.patience)

    sound = True
    speed_ups = {}
    for asked in arguments.devices:
        devices = {
            library: device
            for library in chosen
            if library not in absent and (device := ENTRANTS[library].device_for(asked))
        }
        if asked == "cpu":
            results = measure_in_rounds(list(devices), arguments.names, arguments.patience)
        else:
            results = {library: measure(library, device) for library, device in devices.items()}
        rows = [
            Row(name, {library: done[name] for library, done in results.items() if name in done})
            for name in arguments.names
        ]
        print(f"Tercet on {asked}:\n")
        sound &= report(rows, list(results))
        speed_ups[asked] = {row.name: row.speed_up(ALL) for row in rows}
    if arguments.save:
        arguments.save.write_text(json.dumps(speed_ups))
    return 0 if sound else 1


if __name__ == "__main__":
    sys.exit(main())
