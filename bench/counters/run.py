#!/usr/bin/env python3
"""What `trace --metrics diagnose` costs on a PyTorch transformer, beside the same job untraced."""

from __future__ import annotations

import argparse
import contextlib
import pathlib
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time

TARGET = 1.5
COVERAGE = """
    WITH shapes AS (
        SELECT sum(total_ns) AS ns, EXISTS (
            SELECT 1 FROM counters c
            WHERE (c.run_id, c.kernel, c.grid_x, c.grid_y, c.grid_z, c.block_x)
                = (a.run_id, a.name, a.grid_x, a.grid_y, a.grid_z, a.block_x)) AS counted
        FROM activities a WHERE kind = 'kernel' AND run_id = (SELECT max(run_id) FROM runs)
        GROUP BY name, grid_x, grid_y, grid_z, block_x)
    SELECT sum(counted), count(*), total(ns * counted) / total(ns) FROM shapes"""


def timed(command: list[str]) -> tuple[float, str]:
    start = time.monotonic()
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{done.stderr}")
    return time.monotonic() - start, done.stderr


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=pathlib.Path, help="the build folder")
    parser.add_argument("--steps", type=int, default=300, help="of training (default: 300)")
    parser.add_argument("--rounds", type=int, default=3, help="of each command (default: 3)")
    parser.add_argument("--db", help="keep the runs in this database")
    options = parser.parse_args()
    job = [sys.executable, str(pathlib.Path(__file__).with_name("transformer.py")),
           str(options.steps)]

    with tempfile.TemporaryDirectory(prefix="umprof-bench-") as folder:
        database = options.db or f"{folder}/runs.db"
        counting = [str(options.build.resolve() / "bin" / "umprof"), "trace", "--db", database,
                    "--metrics", "diagnose", *job]
        rounds = [(timed(job)[0], *timed(counting)) for _ in range(options.rounds)]
        with contextlib.closing(sqlite3.connect(database)) as connection:
            counted, shapes, share = connection.execute(COVERAGE).fetchone()
    alone = statistics.median(row[0] for row in rounds)
    traced = statistics.median(row[1] for row in rounds)
    met = bool(counted) and traced / alone <= TARGET
    print(f"untraced {alone:.1f} s, with counters {traced:.1f} s: medians of {options.rounds}")
    print(f"counted {counted} of {shapes} kernels and shapes, with {share:.0%} of the kernel time")
    print(f"printed {len(rounds[-1][2].splitlines())} lines")
    print(f"{traced / alone:.2f}x, target {TARGET}x: {'met' if met else 'MISSED'}")
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
