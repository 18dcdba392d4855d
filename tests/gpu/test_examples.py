"""On a real GPU, each example's planted cause is named, and its twin is clear of it.
A plain trace may be unsure, but not confident and wrong.

With UMPROF_RECORDINGS=FOLDER the spools are kept there, named as in tests/fixtures/examples.
"""

import os
import pathlib
import re
import unittest

import counting
import examples
import harness

EXAMPLES = harness.BUILD / "examples"
GRIDS = {"redundant-work": [["1024"], ["2048"]]}
KEEP = os.environ.get("UMPROF_RECORDINGS")
RUN_AND_KEEP = '"$@"; status=$?; cp "$UMPROF_CAPTURE_FOLDER"/*.umspool "$0"; exit $status'


@unittest.skipUnless(EXAMPLES.is_dir(), "the examples need a build with UMPROF_BENCH=ON")
class Examples(counting.Case):
    def record(self, cause, mended, plain=False):
        """Traces the runs that one diagnosis needs, and returns their labels."""
        right = mended or cause != "launch-failed"
        labels = []
        for number, grid in enumerate(GRIDS.get(cause, [[]])):
            label = "plain/" * plain + cause + "-mended" * mended + (f"-{number + 1}" if number else "")
            program = [EXAMPLES / cause] + ["mended"] * mended + grid
            if KEEP:
                spool = pathlib.Path(KEEP).resolve() / f"{label}.umspool"
                spool.parent.mkdir(parents=True, exist_ok=True)
                program = ["sh", "-c", RUN_AND_KEEP, spool] + program
            metrics = [] if plain else ["--metrics", "diagnose"]
            done = self.counting("trace", *metrics, "--label", label, "--", *program,
                                 status=0 if right else 1)
            self.assertIn("result: right" if right else "result: WRONG", done.stdout)
            labels.append(label)
        return labels

    def causes(self, labels):
        return [finding["cause"] for finding in self.json("diagnose", *labels)["findings"]]

    def check(self, example):
        planted, mended = self.record(example, False), self.record(example, True)
        plain = self.json("diagnose", *self.record(example, False, plain=True))["findings"][0]
        cause = examples.cause_of(example)
        self.assertEqual(self.causes(planted)[0], cause)
        if example in examples.STILL_AT_LIMIT:
            gain = self.json("diagnose", *planted, *mended)["findings"][0]["gain"]
            self.assertGreater(gain["kernel_now_ns"], 2 * gain["kernel_best_ns"])
        else:
            self.assertNotIn(cause, self.causes(mended))
        if plain["confidence"] == "high":
            self.assertIn(plain["cause"], (cause, "cannot-tell"), "without counters")


for name in examples.NAMES:
    setattr(Examples, "test_" + re.sub("[-/]", "_", name),
            lambda self, cause=name: self.check(cause))


if __name__ == "__main__":
    harness.main()
