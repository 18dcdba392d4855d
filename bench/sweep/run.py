#!/usr/bin/env python3
"""A sweep beside a trace of each shape, `try` beside the fix in the source, and the time of `why`."""

from __future__ import annotations

import argparse
import contextlib
import itertools
import json
import pathlib
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from typing import Any, Callable

GRIDS = [4, 16, 64, 132, 264, 528, 1056, 1057, 4224, 16896]
BLOCKS = [128, 256, 512, 1024]
# For a kernel that the program launches only once, and so on a cold GPU.
FEW_GRIDS, FEW_BLOCKS = [16, 132, 1056], [256, 1024]
SHORTEST_NS = 50_000
SOURCE_RUNS = 3


def measured_finding(answer: str) -> Any:
    findings = json.loads(answer)["findings"]
    if not findings or not (findings[0]["gain"] or {}).get("measured"):
        raise RuntimeError(f"the first finding has no measured gain:\n{answer}")
    return findings[0]


class Bench:
    def __init__(self, build: pathlib.Path, folder: pathlib.Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.umprof = build / "bin" / "umprof"
        self.subjects = build / "tests" / "experiment" / "subjects"
        self.db = folder / "sweep-bench.db"
        self.met = True

    def run(self, command: list[str], *arguments: object) -> tuple[float, str]:
        """The seconds that the command takes, and its standard output."""
        words = [self.umprof, *command, "--db", self.db, "--", self.subjects, *arguments]
        start = time.monotonic()
        done = subprocess.run(list(map(str, words)), stdin=subprocess.DEVNULL, capture_output=True, text=True,
                              check=False)
        if done.returncode:
            raise RuntimeError(f"{' '.join(command)} failed:\n{done.stderr}")
        return time.monotonic() - start, done.stdout

    def of_last_run(self, query: str) -> list[Any]:
        with contextlib.closing(sqlite3.connect(self.db)) as connection:
            return connection.execute(query + " run_id = (SELECT max(run_id) FROM runs)").fetchall()

    def report(self, met: bool, text: str) -> None:
        self.met &= met
        print(f"{'ok    ' if met else 'MISSED'} {text}", flush=True)

    def shapes(self, kind: str, grids: list[int], blocks: list[int]) -> None:
        lists = ["--grid", ", ".join(map(str, grids)), "--block", ", ".join(map(str, blocks))]
        sweep_seconds, _ = self.run(["sweep", *lists], kind)
        swept = {(grid, block): ns for grid, block, ns in
                 self.of_last_run("SELECT blocks, threads, kernel_ns FROM points WHERE status = 'ok' AND")}
        trace_seconds = 0.0
        errors, steady_errors = [], []
        for grid, block in itertools.product(grids, blocks):
            if (grid, block) not in swept:
                raise RuntimeError(f"the sweep has no time for <<<{grid},{block}>>>")
            trace_seconds += self.run(["trace"], kind, grid, block)[0]
            traced = [ns for ns, in self.of_last_run("SELECT duration_ns FROM events WHERE kind = 'kernel' AND")]
            if statistics.mean(traced) > SHORTEST_NS:
                errors.append((abs(swept[grid, block] / statistics.mean(traced) - 1), grid, block))
                steady_errors.append(abs(swept[grid, block] / statistics.median(traced) - 1))
        if grids == GRIDS:
            self.report(trace_seconds >= 10 * sweep_seconds,
                        f"{kind}: a sweep of {len(grids) * len(blocks)} shapes takes {sweep_seconds:.2f} s and their"
                        f" traces {trace_seconds:.1f} s: {trace_seconds / sweep_seconds:.1f}x (target: 10x)")
        worst, grid, block = max(errors)
        self.report(worst <= 0.05,
                    f"{kind}: times differ by {statistics.median(error[0] for error in errors):.1%} (median) and"
                    f" {worst:.1%} (worst, at <<<{grid},{block}>>>) over {len(errors)} shapes (target: 5%),"
                    f" and by {max(steady_errors):.1%} at worst from the traces' median launches")

    def traced_times(self, *arguments: object) -> tuple[int, int]:
        """Of the kernels, and from the first GPU work to the last."""
        self.run(["trace"], *arguments)
        (kernel, span), = self.of_last_run(
            "SELECT sum(total_ns * (kind = 'kernel')), max(last_end_ns) - min(first_start_ns) FROM activities"
            " WHERE kind IN ('kernel', 'copy', 'memset') AND")
        return kernel, span

    def fix(self, name: str, kind: str) -> None:
        seconds, answer = self.run(["try", "--fix", name, "--format", "json"], kind)
        gain = measured_finding(answer)["gain"]
        fixed = ["pinned"] if name == "pin" else [kind, *self.of_last_run(
            "SELECT grid_x, block_x FROM activities WHERE kind = 'kernel' AND")[0]]
        pairs = [(self.traced_times(kind), self.traced_times(*fixed)) for _ in range(SOURCE_RUNS)]
        for index, part in enumerate(("kernel", "total")):
            if name == "pin" and part == "kernel":
                continue
            source = (statistics.median(before[index] for before, _ in pairs)
                      / statistics.median(after[index] for _, after in pairs))
            tried = gain[f"{part}_now_ns"] / gain[f"{part}_best_ns"]
            self.report(abs(tried / source - 1) <= 0.1,
                        f"{name}: {part} gain {tried:.2f}x by try (in {seconds:.1f} s) and {source:.2f}x in the source:"
                        f" {tried / source - 1:+.1%} (target: 10%)")

    def why(self) -> None:
        start = time.monotonic()
        subprocess.run([str(self.subjects), "second"], capture_output=True, check=True)
        alone = time.monotonic() - start
        seconds, answer = self.run(["why", "--format", "json"], "second")
        top = measured_finding(answer)
        self.report(seconds <= 20,
                    f"why: {top['cause']} in {seconds:.1f} s, for a program of {alone:.2f} s (target: 20 s)")


PARTS: dict[str, Callable[[Bench], None]] = {
    "repeated": lambda bench: bench.shapes("stride", GRIDS, BLOCKS),
    "once": lambda bench: bench.shapes("once", FEW_GRIDS, FEW_BLOCKS),
    "launch": lambda bench: bench.fix("launch", "stride"),
    "pin": lambda bench: bench.fix("pin", "pageable"),
    "why": Bench.why,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=pathlib.Path, help="a build folder with the tests")
    parser.add_argument("--only", nargs="+", choices=list(PARTS), default=list(PARTS))
    parser.add_argument("--keep", type=pathlib.Path, help="a folder in which to leave the database")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(arguments.build.resolve(), arguments.keep or pathlib.Path(folder))
        for part in arguments.only:
            try:
                PARTS[part](bench)
            except RuntimeError as error:
                bench.report(False, f"{part}: {error}")
    return 0 if bench.met else 1


if __name__ == "__main__":
    sys.exit(main())
