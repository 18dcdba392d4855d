#!/usr/bin/env python3
"""What tracing adds to each step of a PyTorch loop that the host holds back, beside Nsight Systems.

The host's speed drifts by more than the difference to be measured. So all the processes stay alive
and take turns, a few steps at a time, and each wrapper gets several processes.
"""

from __future__ import annotations

import argparse
import contextlib
import pathlib
import random
import socket
import statistics
import subprocess
import sys
import tempfile

from run import find_nsys, nsys_command, verdict

LOOP = pathlib.Path(__file__).resolve().with_name("loop.py")
STEPS_A_TURN = 8
PATIENCE_S = 120


class Loop:
    """One process of loop.py, in a folder of its own."""

    def __init__(self, name: str, wrapper: list[str], stack: contextlib.ExitStack) -> None:
        self.name = name
        self.times: list[float] = []
        self.folder = pathlib.Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="umprof-bench-")))
        self.listener = stack.enter_context(socket.socket(socket.AF_UNIX))
        self.listener.settimeout(PATIENCE_S)
        self.listener.bind(str(self.folder / "socket"))
        self.listener.listen()
        log = stack.enter_context((self.folder / "log").open("w"))
        self.process = subprocess.Popen([*wrapper, sys.executable, str(LOOP), "socket"], cwd=self.folder,
                                        stdout=log, stderr=log)
        stack.callback(self.process.terminate)

    def connect(self) -> None:
        try:
            self.connection = self.listener.accept()[0]
        except socket.timeout:
            sys.exit(f"the loop under {self.name} did not start:\n{(self.folder / 'log').read_text()}")

    def take_turn(self) -> None:
        self.connection.sendall(f"{STEPS_A_TURN}\n".encode())
        self.times.append(float(self.connection.recv(64)) / 1e6)


def report(loops: list[Loop]) -> bool:
    names = list(dict.fromkeys(loop.name for loop in loops))
    step = {name: statistics.median(time for loop in loops if loop.name == name for time in loop.times)
            for name in names}
    added = {name: step[name] - step["untraced"] for name in names}
    size = {loop.name: sum(path.stat().st_size for path in loop.folder.glob("*.db")) / 1e6 for loop in loops}
    for name in names:
        each = " ".join(f"{statistics.median(loop.times):.2f}" for loop in loops if loop.name == name)
        print(f"  {name:<12}{step[name]:6.2f} ms a step ({each}), {added[name]:+5.2f} ms"
              + (f", {size[name]:.1f} MB of database" if size[name] else ""))
    met = verdict("the database, over that of every call", size["umprof"] / size["every call"], 0.33, "x")
    if "nsys" not in step:
        print("nsys was not found, so there is no ratio of times")
        return met
    return verdict("the added time, over nsys's", added["umprof"] / added["nsys"], 0.5, "x") and met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=pathlib.Path)
    parser.add_argument("--turns", type=int, default=15, help="of each process (default: 15)")
    parser.add_argument("--processes", type=int, default=5, help="under each wrapper (default: 5)")
    parser.add_argument("--nsys", default=find_nsys(), help="its path, if it is not found")
    options = parser.parse_args()
    trace = [str(options.build.resolve() / "bin" / "umprof"), "trace", "--db", "loop.db"]
    wrappers: dict[str, list[str]] = {"untraced": [], "umprof": trace}
    if options.nsys:
        wrappers["nsys"] = nsys_command(options.nsys)

    with contextlib.ExitStack() as stack:
        loops = [Loop(name, wrapper, stack) for name, wrapper in wrappers.items() for _ in range(options.processes)]
        loops += [Loop(name, [*trace, "--profile-api-trace", calls], stack)
                  for name, calls in (("no calls", "none"), ("every call", "all"))]
        for loop in loops:
            loop.connect()
        order = random.Random(1)
        for _ in range(options.turns):
            for loop in order.sample(loops, len(loops)):
                loop.take_turn()
        for loop in loops:
            loop.connection.close()
        for loop in loops:
            loop.process.wait(PATIENCE_S)
        print(f"{options.turns * STEPS_A_TURN} steps in each process, medians")
        return 0 if report(loops) else 1


if __name__ == "__main__":
    sys.exit(main())
