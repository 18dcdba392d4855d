"""`try` with the fixes that change code: real images and ptxas, on the stand-in driver."""

import os
import re

import experiments
import harness
from marks import marked_lines

BUILT = harness.BUILD / "tests/ptx"
AT = marked_lines(harness.SOURCE / "tests/ptx/costs.cu")
LOOPS_AT = marked_lines(harness.SOURCE / "tests/ptx/loops.cu")
NVCC = re.search(r"\nCMAKE_CUDA_COMPILER:\w+=(.*)", (harness.BUILD / "CMakeCache.txt").read_text())


class Fixes(experiments.StandinCase):
    def attempt(self, fix, image, *arguments, **env):
        self.answer = self.json("try", "--fix", fix, "--", BUILT / "ptx_program", BUILT / image, *arguments,
                                env={"PATH": f"{os.path.dirname(NVCC[1])}:{os.environ['PATH']}", **env}, status=None)
        return {tried["fix"]: tried for tried in self.answer["tried"]}

    def refusal(self, fix, *arguments, **env):
        tried = self.attempt(fix, *arguments, **env)[fix]
        self.assertEqual(tried["outcome"], "not-tried")
        return tried["summary"]

    def test_a_fix_gives_its_lines_its_gain_and_its_error(self):
        self.assertTrue(self.attempt("fast-math", "lines.ptx", "mixed", "2e-7")["fast-math"]["helps"])
        stored, finding = self.properties("tried"), self.answer["findings"][0]
        self.assertAlmostEqual(float(stored["fix.error"]), 2e-7, delta=1.5e-7)
        self.assertIn(f"costs.cu:{AT['divisions']}, {AT['roots']}", stored["fix.advice"])
        self.assertEqual([site["line"] for site in finding["sites"]], [AT["divisions"], AT["roots"]])
        self.assertAlmostEqual(finding["gain"]["total_now_ns"] / finding["gain"]["total_best_ns"], 2, delta=0.1)

    def test_a_kernel_that_a_fix_slows_down_is_left_alone(self):
        self.assertTrue(self.attempt("fast-math", "lines.ptx", "mixed", STANDIN_LOSER="wave")["fast-math"]["helps"])
        stored = self.properties("tried")
        self.assertEqual(stored["fix.kernels"], "mixed")
        self.assertNotIn("wave", stored["fix.advice"])

    def test_the_code_that_aggregate_prints_is_that_of_the_gpu_test(self):
        self.assertTrue(self.attempt("aggregate", "lines.ptx", "mixed")["aggregate"]["helps"])
        finding = self.answer["findings"][0]
        self.assertEqual((finding["cause"], finding["sites"][0]["line"]), ("atomic-contention", AT["atomic"]))
        self.assertLessEqual(max(map(len, finding["code"].splitlines())), 90)
        source = "".join((harness.SOURCE / "tests/ptx/slow.cu").read_text().split())
        self.assertIn("".join(finding["code"].split()), source)

    def test_of_two_fixes_of_the_same_atomics_only_one_combines(self):
        tried = self.attempt("privatize,aggregate,pin", "lines.ptx", "counts", STANDIN_UPLOADS="1")
        self.assertTrue(tried["privatize"]["helps"] and tried["aggregate"]["helps"])
        self.assertEqual([name.count(",") for name in tried], [0, 0, 0, 1])
        self.assertIn("No main kernel", self.refusal("privatize", "lines.ptx", "tickets"))

    def test_grid_stride_changes_both_the_code_and_the_launch(self):
        self.assertEqual(self.attempt("grid-stride", "lines.ptx", "one_block")["grid-stride"]["outcome"], "checked")
        stored = self.properties("tried")
        self.assertNotIn("each block", self.answer["findings"][0]["summary"])
        self.assertIn(f"costs.cu:{AT['block-loop']}", stored["fix.advice"])
        each = int(re.search(r"one_block<<<(\d+) \* sms, 256>>>", stored["fix.code"])[1])
        self.assertEqual(self.sql("SELECT DISTINCT grid_x FROM activity WHERE kind = 'kernel' ORDER BY 1"),
                         [(1,), *self.sql(f"SELECT DISTINCT {each} * sm_count FROM device")])

    def test_grid_stride_shares_the_loop_of_one_thread(self):
        self.assertEqual(self.attempt("grid-stride", "loops.ptx", "serial")["grid-stride"]["outcome"], "checked")
        stored = self.properties("tried")
        self.assertIn(f"the loop of serial (loops.cu:{LOOPS_AT['serial']})", stored["fix.advice"])
        self.assertRegex(stored["fix.code"], r"k < rounds(.|\n)*serial<<<\d+ \* sms, 256>>>")

    def test_warp_stride_makes_a_warp_of_each_thread(self):
        tried = self.attempt("warp-stride", "loops.ptx", "dot", STANDIN_WARPS="1")["warp-stride"]
        self.assertEqual(tried["outcome"], "checked", tried["summary"])
        stored = self.properties("tried")
        self.assertIn(f"dot (loops.cu:{LOOPS_AT['dot-loop']})", stored["fix.advice"])
        self.assertIn(f"on line {LOOPS_AT['dot-sum']}\n", stored["fix.code"])
        self.assertNotIn("max", stored["fix.code"])
        self.assertEqual(self.sql("SELECT DISTINCT grid_y, block_x FROM activity WHERE kind = 'kernel' ORDER BY 1"),
                         [(1, 256), (256, 32)])
        self.assertIn("one before", self.refusal("warp-stride", "loops.ptx", "prefix"))

    def test_merged_blocks_cover_a_grid_of_any_size(self):
        for fix, threads, words in (("pack", 4, "dim3(block.x, block.y, 4)"), ("coarsen", 1, "any r fails")):
            with self.subTest(fix):
                tried = self.attempt(fix, "loops.ptx", "dot", STANDIN_BLOCKS="9001")[fix]
                self.assertEqual(tried["outcome"], "checked", tried["summary"])
                self.assertIn(words, self.answer["findings"][0]["code"])
                self.assertEqual(self.sql("SELECT grid_x, block_z FROM activity WHERE kind = 'kernel' AND "
                                          "run_id = (SELECT max(id) FROM run)"), [(2251, threads)])
        self.assertIn("enough blocks", self.refusal("coarsen", "loops.ptx", "dot"))
        self.assertIn("small blocks", self.refusal("pack", "loops.ptx", "dot"))

    def test_specialize_names_an_argument_that_never_changes(self):
        self.assertTrue(self.attempt("specialize", "lines.ptx", "filtered", STANDIN_COUNT="7")["specialize"]["helps"])
        finding = self.answer["findings"][0]
        self.assertIn(f"filtered (costs.cu:{AT['taps']})", finding["fix"])
        self.assertIn("bool usual = taps == 7;", finding["code"])
        self.assertIn("(usual ? filtered<true> : filtered<false>)<<<", finding["code"])
        for count in ("0", "1000"):
            self.assertIn("No main kernel", self.refusal("specialize", "lines.ptx", "filtered", STANDIN_COUNT=count))

    def test_swap_xy_gives_the_launch_for_a_block_with_rows(self):
        self.assertIn("No main kernel", self.refusal("swap-xy", "lines.ptx", "rows_along_x"))
        self.assertTrue(self.attempt("swap-xy", "lines.ptx", "rows_along_x", STANDIN_ROWS="1")["swap-xy"]["helps"])
        finding = self.answer["findings"][0]
        self.assertIn(f"Throughout rows_along_x (costs.cu:{AT['rows']})", finding["fix"])
        self.assertEqual(finding["code"], "rows_along_x<<<grid, dim3(block.y, block.x, block.z)>>>(...);")

    def test_an_edit_that_would_reach_an_untried_kernel_goes_into_a_copy(self):
        for image in ("lines.ptx", "plain.ptx"):
            with self.subTest(image):
                self.attempt("float", image, "_Z5thirdIfEvPT_")
                self.assertIn("the same code serves third<double>,", self.answer["findings"][0]["fix"])
                self.attempt("float", image, "mixed")
                self.assertNotIn("same code", self.answer["findings"][0]["fix"])

    def test_fixes_combine_in_one_module(self):
        tried = self.attempt("fast-math,float", "whole.fatbin", "mixed")
        self.assertEqual({name: one["outcome"] for name, one in tried.items()},
                         dict.fromkeys(("fast-math", "float", "fast-math,float"), "checked"))

    def test_a_fix_of_the_code_combines_with_one_of_the_host(self):
        tried = self.attempt("pin,optimize", "debug.fatbin", "mixed", STANDIN_UPLOADS="1")
        self.assertEqual({name: one["outcome"] for name, one in tried.items()},
                         dict.fromkeys(("pin", "optimize", "pin,optimize"), "checked"))

    def test_optimize_is_for_debug_builds_only(self):
        self.assertEqual(self.attempt("optimize", "debug.fatbin", "mixed")["optimize"]["outcome"], "checked")
        self.assertIn("No kernel of the program was built with -G", self.refusal("optimize", "lines.ptx", "mixed"))
        self.assertIn("it was built with -G", self.refusal("float", "debug.fatbin", "mixed"))

    def test_more_than_rounding_is_not_accepted(self):
        self.assertEqual(self.attempt("float", "lines.ptx", "mixed", "0.05")["float"]["outcome"], "differs")

    def test_a_refusal_says_why_and_what_would_help(self):
        for fix, image, kernel, words in (
                ("fast-math", "lines.ptx", "cell", f"off by one (costs.cu:{AT['cell']})"),
                ("float", "lines.ptx", "stores_through_call", "stores doubles"),
                ("float", "lines.ptx", "wave", "no arithmetic on doubles"),
                ("float", "bare.fatbin", "mixed", "Compile it with -arch=sm_90"),
                ("float", "older.fatbin", "mixed", "not the code that ran"),
                ("aggregate", "lines.ptx", "signals", f"signal to other threads (costs.cu:{AT['fence']})"),
                ("registers", "lines.ptx", "waits", "No main kernel is held back")):
            with self.subTest(words):
                self.assertIn(words, self.refusal(fix, image, kernel))

    def test_what_ptxas_says_is_passed_on(self):
        tool = self.dir / "ptxas"
        tool.write_text("#!/bin/sh\necho 'ptxas x, line 9; fatal   : Unsupported .version 9.9' >&2\nexit 255\n")
        tool.chmod(0o755)
        self.assertIn("Unsupported .version 9.9", self.refusal("float", "lines.ptx", "mixed", PATH=str(self.dir)))

    def test_code_that_the_driver_refuses_is_not_called_tried(self):
        tried = self.attempt("float", "lines.ptx", "mixed", STANDIN_REFUSES_CUBINS="1")["float"]
        self.assertEqual(tried["outcome"], "not-applied")


if __name__ == "__main__":
    harness.main()
