#!/usr/bin/env python3
"""Prints tests/fixtures/textbook/counters.csv from databases that hold runs of the textbook:

    umprof trace --db textbook.db --metrics diagnose --metric-launches 1 counters-textbook
"""

import argparse
import contextlib
import sqlite3

ROWS = """
    SELECT kernel, c.grid_x * c.grid_y, c.block_x * c.block_y, registers, static_shared,
           coalesce(local_bytes, -1), metric, mean
    FROM counters c JOIN (SELECT * FROM activities WHERE kind = 'kernel' GROUP BY name)
        ON name = kernel
    WHERE kernel NOT LIKE 'fill(%' ORDER BY c.run_id"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("databases", nargs="+")
    launches, counters = {}, {}
    for path in parser.parse_args().databases:
        with contextlib.closing(sqlite3.connect(path)) as database:
            for kernel, *launch, metric, mean in database.execute(ROWS):
                launches[kernel] = launch
                counters.setdefault(kernel, {})[metric] = mean
    metrics = sorted(set.intersection(*map(set, counters.values())))
    print("kernel,blocks,threads,registers,shared,local", *metrics, sep=",")
    for kernel, launch in launches.items():
        print(kernel, *launch, *(f"{counters[kernel][name]:.4g}" for name in metrics), sep=",")


if __name__ == "__main__":
    main()
