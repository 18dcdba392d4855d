"""On a real GPU, a plain trace of each PyTorch example names its cause, and its twin is clear.

With UMPROF_RECORDINGS=FOLDER the spools are kept there, named as in tests/fixtures/pytorch.
"""

import concurrent.futures
import importlib.util
import os
import pathlib
import sys
import unittest

import counting
import harness

import examples

KEEP = os.environ.get("UMPROF_RECORDINGS")
RUN_AND_KEEP = '"$@"; status=$?; cat "$UMPROF_CAPTURE_FOLDER"/*.umspool > "$0"; exit $status'
# Importing takes most of the time, so all examples import together, and then take turns.
IN_TURN = ("import fcntl, runpy, sys, torch._dynamo; lock = open('lock', 'w');"
           "fcntl.flock(lock, fcntl.LOCK_EX); del sys.argv[0];"
           "runpy.run_path(sys.argv[0], run_name='__main__')")


@unittest.skipUnless(importlib.util.find_spec("torch"), "PyTorch is not installed")
class PyTorch(counting.Case):
    def record(self, name, twin):
        label = name + "-mended" * twin
        program = [sys.executable, "-c", IN_TURN, examples.PYTORCH / f"{name}.py"] + ["mended"] * twin
        if KEEP:
            program = ["sh", "-c", RUN_AND_KEEP, pathlib.Path(KEEP).resolve() / f"{label}.umspool", *program]
        done = self.umprof("trace", "--label", label, "--", *program, env={"PYTHONPATH": str(examples.PYTORCH)})
        print(label, done.stdout, done.stderr)
        self.assertIn("result: right", done.stdout)
        return self.json("diagnose", label)["findings"]

    def test_each_example_and_its_twin(self):
        with concurrent.futures.ThreadPoolExecutor(2 * len(examples.PYTORCH_CAUSES)) as pool:
            runs = {(name, twin): pool.submit(self.record, name, twin)
                    for name in examples.PYTORCH_CAUSES for twin in (False, True)}
        for name, cause in examples.PYTORCH_CAUSES.items():
            with self.subTest(name):
                first = runs[name, False].result()[0]
                self.assertEqual(first["cause"], cause)
                self.assertNotIn(first["fix"], [found["fix"] for found in runs[name, True].result()])


if __name__ == "__main__":
    harness.main()
