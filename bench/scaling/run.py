#!/usr/bin/env python3
"""Times diagnose and report on made-up databases of two sizes, the larger at the documented limits.

Usage: bench/scaling/run.py [BUILD_FOLDER]     Needs no GPU.
"""

from __future__ import annotations

import pathlib
import sys
import tempfile
from typing import Callable, NamedTuple

SOURCE = pathlib.Path(__file__).resolve().parents[2]
sys.dont_write_bytecode = True
sys.path[:0] = [str(SOURCE / "tests" / "reports"), str(SOURCE / "bench")]

import synthetic
from report.run import best, cost_of

GROWTH, TIME_TARGET, MEMORY_TARGET_MB, ROUNDS = 10, 12.0, 300, 5
RANK_KERNELS = 50


def add_totals(db: synthetic.Database, name: str, ns: int, blocks: int) -> None:
    db.insert("activity", run_id=db.run_id, kind="kernel", name=name, device=0, calls=1, total_ns=ns,
              min_ns=ns, max_ns=ns, grid_x=blocks, grid_y=1, grid_z=1, block_x=256, block_y=1, block_z=1)


def add_copy(db: synthetic.Database) -> None:
    db.insert("activity", run_id=db.run_id, kind="copy", direction="htod", device=0, calls=1,
              total_ns=400_000, bytes=8 << 20)


def one_program(db: synthetic.Database, count: int) -> None:
    for index in range(count):
        db.run("import", source="runs.txt")
        add_totals(db, "add(float*)", 10**6 + index, 1 + index % 16)
        add_copy(db)


def many_programs(db: synthetic.Database, count: int) -> None:
    for index in range(count):
        db.run("import", source="runs.txt")
        add_totals(db, f"work{index}(float*)", 10**6, 4)
        add_copy(db)


def ranks(db: synthetic.Database, count: int) -> None:
    for rank in range(count):
        db.run("trace", {"host": f"node{rank // 8}", "uuid": f"GPU-{rank}"}, job="7", rank=rank)
        for index in range(RANK_KERNELS):
            db.kernel(f"step{index}(float*)", [(900_000 if rank == 5 else 300_000) / (1 + index)] * 2, 4)


def pair_of(length: int) -> Callable[[synthetic.Database, int], None]:
    def add_pair(db: synthetic.Database, count: int) -> None:
        for side in (1, 2):
            db.run("import", label=f"side{side}")
            for index in range(count):
                name = f"void work<{'Pack<int>, ' * (length // 11)}{index}>(float*)"
                add_totals(db, name, (10**6 + index) // side, 4 * side)
    return add_pair


class Case(NamedTuple):
    name: str
    fill: Callable[[synthetic.Database, int], None]
    size: int


CASES = [Case("runs of one program", one_program, 10_000), Case("unrelated runs", many_programs, 10_000),
         Case("ranks", ranks, 1_000), Case("kernels in a pair", pair_of(0), 100_000),
         Case("4 KB names in a pair", pair_of(4096), 3_000)]
COMMANDS = [["diagnose"], ["diagnose", "--format", "json"], ["report"]]


def measure(umprof: str, case: Case, folder: pathlib.Path) -> list[bool]:
    files = [folder / "small.db", folder / "large.db"]
    for file, count in zip(files, (case.size // GROWTH, case.size)):
        with synthetic.Database(file) as db:
            case.fill(db, count)
    met = []
    for command in COMMANDS:
        rounds = [[cost_of([umprof, *command, str(file)], folder) for file in files] for _ in range(ROUNDS)]
        small, large = (best(list(costs)) for costs in zip(*rounds))
        ratio = large.cpu_s / small.cpu_s
        met.append(ratio <= TIME_TARGET and large.memory_mb <= MEMORY_TARGET_MB)
        print(f"{case.size:7,} {case.name:21} {' '.join(command):23} {small.cpu_s:6.3f} s {large.cpu_s:6.3f} s "
              f"{ratio:5.1f}x {large.memory_mb:5.0f} MB  {'met' if met[-1] else 'MISSED'}", flush=True)
    return met


def main() -> int:
    build = pathlib.Path(sys.argv[1] if len(sys.argv) > 1 else SOURCE / "build").resolve()
    print(f"Targets: {GROWTH}x the input in {TIME_TARGET:g}x the CPU time, and in {MEMORY_TARGET_MB} MB.")
    print(f"{'':53} {'a tenth':>8} {'all':>8} {'ratio':>6} {'memory':>8}")
    met = []
    for case in CASES:
        with tempfile.TemporaryDirectory(prefix="umprof-bench-") as scratch:
            met += measure(str(build / "bin" / "umprof"), case, pathlib.Path(scratch))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
