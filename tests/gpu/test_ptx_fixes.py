"""The fixes that change code, against the same fixes in the source. Nothing here uses managed memory."""

import os
import subprocess
import unittest

import experiments
import harness
from marks import marked_lines

BUILT = harness.BUILD / "tests/ptx"
AT = marked_lines(harness.SOURCE / "tests/ptx/slow.cu")


@unittest.skipUnless((BUILT / "slow_written").exists() and os.path.exists("/dev/nvidiactl"),
                     "needs an NVIDIA GPU and a build with UMPROF_BENCH")
class Fixes(experiments.Case):
    def attempt(self, fix, build, kernels):
        (tried,) = self.json("try", "--fix", fix, "--", BUILT / f"slow_{build}", kernels, status=None)["tried"]
        return tried

    def kernel_ns(self, run):
        rows = self.sql(f"SELECT name, 1.0 * total_ns / calls FROM activities WHERE kind = 'kernel' AND run_id = ({run})")
        return {name.split("(")[0]: ns for name, ns in rows}

    def assert_as_in_source(self, fix, build, kernels=None):
        """`kernels` has their group and their number."""
        group, count = kernels or (fix, 2)
        tried = self.attempt(fix, build, group)
        self.assertEqual((tried["outcome"], tried["helps"]), ("checked", True), tried["summary"])
        self.umprof("trace", BUILT / "slow_mended" if fix != "optimize" else BUILT / "slow_written", group)
        before = self.kernel_ns("SELECT min(run_id) FROM runs")
        outside = self.kernel_ns("SELECT max(run_id) FROM property WHERE value = 'tried'")
        source = self.kernel_ns("SELECT max(run_id) FROM runs")
        self.assertEqual(len(before), count)
        for name, ns in before.items():
            print(f"{fix} {name}: {ns / outside[name]:.3f}x from outside, {ns / source[name]:.3f}x in the source")
            with self.subTest(name):
                self.assertGreater(ns / source[name], 1.1)
                self.assertLess(source[name] / outside[name], 1.1)
                self.assertGreater(source[name], 0.9 * outside[name])
        return self.properties("tried")

    def test_fast_math(self):
        self.assert_as_in_source("fast-math", "written")
        self.assertLessEqual({(AT["speed"],), (AT["sound"],)}, set(self.sql("SELECT line FROM site WHERE divisions")))

    def test_float(self):
        self.assertLess(float(self.assert_as_in_source("float", "written")["fix.error"]), 1e-3)

    def test_float_with_a_double_as_argument(self):
        self.assertIn("each argument", self.assert_as_in_source("float", "written", kernels=("argument", 1))["fix.advice"])

    def test_mask(self):
        self.assertIn("bit for bit", self.assert_as_in_source("mask", "written")["fix.check"])

    def test_specialize(self):
        code = self.assert_as_in_source("specialize", "written")["fix.code"]
        self.assertIn("usual = taps == 5;", code)
        self.assertIn("shape.AT_BYTE_4 == 3000", code)

    def test_optimize(self):
        self.assert_as_in_source("optimize", "debug", kernels=("optimize", 3))

    def test_registers(self):
        self.assertIn("__launch_bounds__(256, 1)", self.assert_as_in_source("registers", "capped")["fix.advice"])

    def test_registers_for_a_small_grid(self):
        self.assertIn("__launch_bounds__(1024, 1)",
                      self.assert_as_in_source("registers", "written", kernels=("few", 1))["fix.advice"])

    def test_aggregate(self):
        self.assertIn("bit for bit", self.assert_as_in_source("aggregate", "written")["fix.check"])

    def test_aggregate_in_shared_memory(self):
        self.assertIn("bit for bit", self.assert_as_in_source("aggregate", "written", kernels=("shared", 1))["fix.check"])

    def test_privatize(self):
        self.assertIn("bit for bit", self.assert_as_in_source("privatize", "written")["fix.check"])

    def test_privatize_one_counter(self):
        self.assertIn("bit for bit", self.assert_as_in_source("privatize", "written", kernels=("counter", 1))["fix.check"])

    def test_local_sum(self):
        self.assertIn("bit for bit", self.assert_as_in_source("local-sum", "written")["fix.check"])

    def test_pad(self):
        stored = self.assert_as_in_source("pad", "written")
        self.assertIn("bit for bit", stored["fix.check"])
        self.assertIn("[...][32] becomes [...][33]", stored["fix.code"])
        self.assertIn("points: 8 more bytes after every 512, so 16640 in all", stored["fix.code"])

    def test_swap_xy(self):
        self.assertIn("bit for bit", self.assert_as_in_source("swap-xy", "written")["fix.check"])

    def test_swap_xy_with_shared_memory(self):
        self.assertIn("bit for bit", self.assert_as_in_source("swap-xy", "written", kernels=("tiles", 1))["fix.check"])

    def test_pack(self):
        self.assertIn("dim3(block.x, block.y, 64)", self.assert_as_in_source("pack", "written")["fix.code"])

    def test_coarsen(self):
        self.assertIn("bit for bit", self.assert_as_in_source("coarsen", "written")["fix.check"])

    def test_grid_stride(self):
        self.assertIn("doubled<<<2 * sms, 1024>>>", self.assert_as_in_source("grid-stride", "written")["fix.code"])

    def test_grid_stride_for_one_thread(self):
        stored = self.assert_as_in_source("grid-stride", "written", kernels=("serial", 1))
        self.assertIn("one_thread<<<8 * sms, 256>>>", stored["fix.code"])

    def test_warp_stride(self):
        stored = self.assert_as_in_source("warp-stride", "written", kernels=("warp-stride", 1))
        self.assertIn("softmax<<<dim3(blocks, threads), 32>>>", stored["fix.code"])

    def test_warp_stride_for_short_rows(self):
        stored = self.assert_as_in_source("warp-stride", "written", kernels=("short-rows", 1))
        self.assertIn("ragged_rows<<<dim3(blocks, threads / 4), dim3(32, 4)>>>", stored["fix.code"])

    def test_a_residual_that_is_only_rounding_does_not_count_against_a_fix(self):
        tried = self.attempt("warp-stride", "written", "solver")
        self.assertEqual(tried["outcome"], "checked", tried["summary"])

    def test_shared_loops_give_the_same_results_for_any_number_of_rounds(self):
        found = subprocess.run([BUILT / "run_loops", BUILT / "loops.ptx"], capture_output=True, text=True, check=True)
        self.assertGreaterEqual(len(found.stdout.splitlines()), 36)
        self.assertEqual([line for line in found.stdout.splitlines() if not line.endswith(" -1")], [])

    def test_refusals(self):
        for fix, kernels, words in (("fast-math", "not-fast-math", f"slow.cu:{AT['bin']}"),
                                    ("float", "not-float", "stores doubles"), ("optimize", "optimize", "-G"),
                                    ("aggregate", "not-aggregate", "its atomic returns"),
                                    ("privatize", "not-privatize", "in another way"),
                                    ("local-sum", "not-local-sum", "other elements"),
                                    ("mask", "not-mask", "need not be a power"),
                                    ("specialize", "not-specialize", "the same in every launch"),
                                    ("pad", "not-pad", "not every use"),
                                    ("swap-xy", "not-swap-xy", "work together"),
                                    ("coarsen", "pad", "work together"), ("pack", "coarsen", "small blocks"),
                                    ("grid-stride", "not-grid-stride", "to the next"),
                                    ("warp-stride", "not-grid-stride", "share its loop already"),
                                    ("registers", "not-registers", "wait for each other")):
            with self.subTest(fix):
                tried = self.attempt(fix, "written", kernels)
                self.assertEqual(tried["outcome"], "not-tried")
                self.assertIn(words, tried["summary"])


if __name__ == "__main__":
    harness.main()
