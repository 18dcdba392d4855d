#!/usr/bin/env python3
"""Times the account of a long made-up trace, beside sqlite3 sorting the same events.

Usage: bench/account/run.py [BUILD_FOLDER]     Needs the sqlite3 command, and no GPU.
"""

import pathlib
import sys
import tempfile

SOURCE = pathlib.Path(__file__).resolve().parents[2]
sys.dont_write_bytecode = True
sys.path[:0] = [str(SOURCE / "tests" / "reports"), str(SOURCE / "bench")]

import synthetic
from report.run import best, cost_of

SIZES, ROUNDS = (400_000, 4_000_000), 3
TIME_TARGET, MEMORY_GROWTH_TARGET = 3.0, 1.5
STEP_NS = 40_000
# The events of one step: kind, name, start, length and lane.
STEP = [("range", "step", 0, 39_000, 100), ("api", "cudaLaunchKernel", 1000, 4000, 100),
        ("kernel", "work()", 5000, 20_000, 7), ("api", "cudaStreamSynchronize", 6000, 22_000, 100)]


def add_loop(db: synthetic.Database, steps: int) -> None:
    """Stores the events kind by kind, so that they are far from the order of time."""
    db.run("trace")
    for place, (kind, name, start, ns, lane) in enumerate(STEP):
        activity = db.insert(
            "activity", run_id=db.run_id, kind=kind, name=name, device=0 if kind == "kernel" else None,
            calls=steps, total_ns=steps * ns, min_ns=ns, max_ns=ns, first_start_ns=start, first_ns=ns,
            last_end_ns=(steps - 1) * STEP_NS + start + ns)
        db.connection.execute(
            "WITH RECURSIVE step(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM step WHERE i + 1 < ?1) "
            "INSERT INTO event (id, activity_id, start_ns, end_ns, correlation, lane) "
            "SELECT ?2 + i, ?3, i * ?4 + ?5, i * ?4 + ?5 + ?6, i, ?7 FROM step",
            (steps, (db.run_id << 32) + place * steps, activity, STEP_NS, start, ns, lane))


def main() -> int:
    umprof = str(pathlib.Path(sys.argv[1] if len(sys.argv) > 1 else SOURCE / "build").resolve() / "bin" / "umprof")
    sort = ["sqlite3", "umprof.db", "SELECT * FROM event ORDER BY start_ns, id LIMIT -1 OFFSET 1 << 40"]
    print(f"Targets: {TIME_TARGET:g}x the CPU time of sqlite3, and {MEMORY_GROWTH_TARGET:g}x the memory "
          "for ten times the events.")
    print(f"{'events':>10} {'diagnose':>9} {'sqlite3':>9} {'ratio':>6} {'memory':>7}")
    ratios, memory = [], []
    for events in SIZES:
        with tempfile.TemporaryDirectory(prefix="umprof-bench-") as scratch:
            folder = pathlib.Path(scratch)
            with synthetic.Database(folder / "umprof.db") as db:
                add_loop(db, events // len(STEP))
            rounds = [(cost_of([umprof, "diagnose"], folder), cost_of(sort, folder)) for _ in range(ROUNDS)]
        own, peer = (best(list(costs)) for costs in zip(*rounds))
        ratios.append(own.cpu_s / peer.cpu_s)
        memory.append(own.memory_mb)
        print(f"{events:10,} {own.cpu_s:7.2f} s {peer.cpu_s:7.2f} s {ratios[-1]:5.2f}x {own.memory_mb:4.0f} MB")
    return 0 if max(ratios) <= TIME_TARGET and memory[-1] <= memory[0] * MEMORY_GROWTH_TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
