"""The fixes pin, resident, reuse, no-wait, graph and tf32 on a real GPU, against the same fix in the source.

No program here uses managed memory or can hang.
"""

import importlib.util
import os
import re
import statistics
import subprocess
import sys
import unittest

import counting
import experiments
import harness

# Loops that the host limits vary by this much between processes on a shared machine.
HOST_NOISE = 0.25
# One pair of such runs can be off by more, so the gain in the source is a median too.
HOST_ROUNDS = 5
TORCH = """import sys, time, torch
torch.manual_seed(1)
if len(sys.argv) > 1:
    torch.set_float32_matmul_precision("high")
x, w = torch.randn(8192, 4096, device="cuda"), torch.randn(4096, 4096, device="cuda") / 64
for step in range(21):
    if step == 1:
        torch.cuda.synchronize()
        start = time.perf_counter()
    y = torch.tanh(x @ w)
torch.cuda.synchronize()
print(f"time of a step: {(time.perf_counter() - start) * 50} ms")
y[:64].cpu()
"""


class Case(experiments.Case, counting.Case):
    subject = harness.BUILD / "tests" / "experiment" / "fixable"

    def attempt(self, fix, *program, flags=()):
        self.answer = self.json("try", "--fix", fix, *flags, "--", *program)
        return next(tried for tried in self.answer["tried"] if tried["fix"] == fix)

    def step_ms(self, *program):
        output = subprocess.run(program, capture_output=True, text=True, check=True).stdout
        return float(re.search(r"time of a step: (\S+) ms", output)[1])

    def assert_gains_as_in_the_source(self, fix, *program, noise=0.1, rounds=1, flags=()):
        tried = self.attempt(fix, *program, flags=flags)
        source = statistics.median(self.step_ms(*program) / self.step_ms(*program, "fixed") for _ in range(rounds))
        print(f"{fix} on {program[-1]}: {tried['summary']} {tried['total_ratio']}x; in the source {source:.2f}x")
        self.assertTrue(tried["helps"], tried)
        self.assertLess(tried["total_low_ratio"] / (1 + noise), source)
        self.assertGreater(tried["total_high_ratio"] * (1 + noise), source)
        return tried

    def assert_refused(self, fix, kind, outcome):
        self.assertEqual(self.attempt(fix, self.subject, kind)["outcome"], outcome)
        self.assertFalse(any(finding["gain"]["measured"] for finding in self.answer["findings"]))


class Fixes(Case):
    def test_reuse(self):
        self.assert_gains_as_in_the_source("reuse", self.subject, "scratch", noise=HOST_NOISE, rounds=HOST_ROUNDS)

    def test_no_wait(self):
        self.assert_gains_as_in_the_source("no-wait", self.subject, "stream", noise=HOST_NOISE, rounds=HOST_ROUNDS)
        lines = (harness.SOURCE / "tests/experiment/fixable.cu").read_text().splitlines()
        for site in self.answer["findings"][0]["sites"]:
            self.assertTrue(site["line"] is None or lines[site["line"] - 1].endswith("// needless"), site)
        self.assert_refused("no-wait", "timers", "not-applied")

    def test_graph(self):
        self.assert_gains_as_in_the_source("graph", self.subject, "relay", noise=HOST_NOISE, rounds=HOST_ROUNDS)
        self.assert_refused("graph", "waits", "not-applied")

    def test_graph_whose_arguments_change(self):
        self.assert_gains_as_in_the_source("graph", self.subject, "numbered", noise=HOST_NOISE, rounds=HOST_ROUNDS)
        self.assertIn("cudaGraphExecUpdate", self.answer["findings"][0]["code"])
        self.assert_refused("graph", "numbered-stages", "not-applied")

    def test_resident(self):
        self.assert_gains_as_in_the_source("resident", self.subject, "small-field", noise=HOST_NOISE, rounds=HOST_ROUNDS)
        self.assert_refused("resident", "glances", "differs")

    def test_tf32(self):
        tried = self.assert_gains_as_in_the_source("tf32", self.subject, "products", flags=("--max-time", "10s"))
        self.assertTrue(1e-5 < tried["error_ratio"] < 0.05, tried)

    def test_pin_is_refused_where_the_program_does_not_wait(self):
        self.assert_refused("pin", "unwaited", "differs")


@unittest.skipUnless(os.environ.get("UMPROF_SLOW_TESTS"), "takes minutes: set UMPROF_SLOW_TESTS=1")
class More(Case):
    def test_other_programs(self):
        for fix, kind in (("reuse", "staging"), ("no-wait", "waits"), ("graph", "stages"), ("pin", "trips"),
                          ("resident", "large-field"), ("reuse,no-wait", "both")):
            with self.subTest(kind):
                self.assert_gains_as_in_the_source(fix, self.subject, kind, noise=HOST_NOISE, rounds=HOST_ROUNDS)

    def test_other_results_are_refused(self):
        self.assert_refused("reuse", "fresh", "differs")
        self.assert_refused("tf32", "exact-products", "differs")

    def test_other_waits_that_are_needed(self):
        for kind, outcome in (("reads", "not-applied"), ("two-streams", "not-applied"), ("mapped", "not-tried")):
            with self.subTest(kind):
                self.assert_refused("no-wait", kind, outcome)

    @unittest.skipUnless(importlib.util.find_spec("torch"), "needs PyTorch")
    def test_tf32_in_pytorch(self):
        self.assert_gains_as_in_the_source("tf32", sys.executable, "-c", TORCH)
        self.assertIn("set_float32_matmul_precision", self.answer["findings"][0]["fix"])


if __name__ == "__main__":
    harness.main()
