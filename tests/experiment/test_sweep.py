"""`umprof sweep` on the stand-in, where the kinds of kernel, crashes and hangs are known."""

import csv
import io

import experiments
import harness

N = 8192


class Kinds(experiments.StandinCase):
    def test_a_grid_stride_loop_takes_any_shape(self):
        shapes = self.clean_sweep("stride")
        self.assertEqual({s.status for s in shapes}, {"ok"})
        self.assertEqual({s.threads for s in shapes}, {32, 64, 128, 256, 512, 1024})
        # 4 SMs hold 32 blocks of 128.
        self.assertLessEqual({1, 3, 4, 5, 31, 32, 33, 64}, {s.blocks for s in shapes if s.threads == 128})
        self.assertLess(self.best(shapes).kernel_ns * 10, self.own(shapes).kernel_ns)
        self.assertEqual(self.measure("tolerance_ratio"), 0)
        self.assertEqual(self.measure("changed_bytes"), 4 * N)
        self.assertEqual(self.measure("repeats_work"), 0)
        top = self.answer["findings"][0]
        self.assertEqual((top["cause"], top["gain"]["measured"]), ("too-few-threads", True))

    def test_one_thread_is_enlarged_step_by_step(self):
        shapes = self.clean_sweep("single", "--grid", "1,32", "--block", "1,128")
        self.assertEqual([(s.blocks, s.threads, s.status) for s in shapes],
                         [(1, 1, "ok"), (32, 1, "ok"), (1, 128, "ok"), (32, 128, "ok")])

    def test_one_element_a_thread_keeps_its_threads(self):
        right = self.right(self.clean_sweep("element"))
        self.assertEqual({s.threads for s in right}, {32, 64, 128, 256, 512, 1024})
        for shape in right:
            self.assertGreaterEqual(shape.blocks * shape.threads, N - 100)

    def test_a_kernel_without_a_bounds_check_never_gets_more_threads(self):
        shapes = self.clean_sweep("unchecked", "--grid", "32,64,65,128", "--block", "64,128,256")
        for shape in shapes:
            total = shape.blocks * shape.threads
            self.assertEqual(shape.status, "ok" if total == N else "wrong" if total < N else "skipped", shape)
            self.assertEqual(shape.kernel_ns is None, total != N)
        self.assertIn("past its end", shapes[-1].reason)
        self.assertNotIn("illegal address", self.output)

    def test_without_a_bounds_check_the_blocks_divide_the_threads(self):
        right = self.right(self.clean_sweep("thousands"))
        self.assertEqual({s.threads for s in right}, {8, 32, 64, 160, 320, 800})
        self.assertEqual({s.blocks * s.threads for s in right}, {8000})

    def test_an_image_gets_blocks_of_two_dimensions(self):
        self.clean_sweep("image")
        rows = self.sql("SELECT grid_x * block_x, grid_y * block_y, block_x, block_y FROM points WHERE status = 'ok'")
        self.assertLessEqual({(8, 8), (16, 16), (32, 4), (32, 32)}, {row[2:] for row in rows})
        self.assertGreaterEqual(min(min(row[:2]) for row in rows), 61)

    def test_the_largest_block_along_a_row_is_tried_as_tiles(self):
        self.clean_sweep("wide")
        rows = self.sql("SELECT grid_x * block_x, grid_y * block_y, block_x, block_y FROM points WHERE status = 'ok'")
        self.assertLessEqual({(32, 8), (8, 8), (256, 1)}, {row[2:] for row in rows})
        self.assertEqual({row[:2] for row in rows}, {(1024, 8)})

    def test_a_tiled_kernel_keeps_its_shape(self):
        shapes = self.clean_sweep("tiled")
        self.assertEqual(self.right(shapes), [self.own(shapes)])
        self.assertEqual({s.status for s in shapes if s.threads > 64 or s.blocks > 64}, {"skipped"})

    def test_a_float_sum_is_swept_within_a_tolerance(self):
        shapes = self.clean_sweep("sum", "--grid", "1..64:x2")
        self.assertEqual({s.status for s in shapes}, {"ok"})
        self.assertEqual(self.measure("tolerance_ratio"), 1e-4)
        self.assertTrue(0 < self.sql("SELECT max(value) FROM measures WHERE name = 'result_error_ratio'")[0][0] < 1e-4)

    def test_a_sum_that_is_the_same_each_time_but_rounds_by_its_grid(self):
        self.assertEqual({s.status for s in self.sweep("even-sum", "--grid", "1,4", env={"STANDIN_PTX": "1"})}, {"ok"})
        self.assertTrue(1e-4 < self.measure("tolerance_ratio") <= 0.003)
        # Without its code, nothing speaks for rounding.
        self.assertEqual([s.status for s in self.sweep("even-sum", "--grid", "1")], ["wrong", "ok"])

    def test_a_small_update_that_is_left_out_is_wrong(self):
        self.assertEqual([s.status for s in self.clean_sweep("nudge", "--grid", "63")], ["wrong", "ok"])

    def test_variables_pools_and_mapped_memory_are_restored(self):
        self.assertEqual({s.status for s in self.clean_sweep("state", "--grid", "1,8,64")}, {"ok"})
        self.assertEqual(self.measure("changed_bytes"), 3 * 4 * N + 4)

    def test_blocks_that_repeat_the_work(self):
        for kind in ("repeating", "repeating 8 128", "repeating-in-place"):
            with self.subTest(kind):
                self.clean_sweep(kind, "--grid", "1,2,128")
                self.assertEqual(self.answer["findings"][0]["cause"], "redundant-work")

    def test_results_that_cannot_be_checked_allow_no_other_shape(self):
        for kind, words in (("idle", "changes no memory"), ("racy", "another result each time")):
            with self.subTest(kind):
                other, own = self.clean_sweep(kind, "--grid", "8")
                self.assertEqual((other.status, own.rule), ("skipped", "own"))
                self.assertIn(words, other.reason)
                self.assertIn(words, self.umprof("diagnose", "--format", "csv", "last").stdout)

    def test_a_search_is_not_taken_for_a_loop(self):
        self.assertIn("not shown to loop", self.clean_sweep("search", "--grid", "8")[0].reason)

    def test_a_librarys_kernel_with_shared_memory_keeps_its_block(self):
        shapes = self.clean_sweep("library", "--grid", "2,8", "--block", "64,128")
        self.assertEqual([(s.threads, s.status) for s in shapes], [(64, "skipped")] * 2 + [(128, "ok")] * 2)

    def test_a_lone_block_with_shared_memory_stays_alone_without_its_code(self):
        shapes = self.clean_sweep("lone-block", "--grid", "1,8")
        self.assertEqual({(s.blocks, s.status) for s in shapes}, {(1, "ok"), (8, "skipped")})

    def test_the_filter_chooses_kernels(self):
        for flags, names in (((), ["stride_add"]), (("--kernels", "unchecked"), ["unchecked_add"]),
                             (("--kernels", "_add"), ["stride_add", "unchecked_add"])):
            self.clean_sweep("two", "--grid", "4", *flags)
            self.assertEqual([name for name, in self.sql(
                "SELECT DISTINCT workload FROM points WHERE run_id = (SELECT max(run_id) FROM points)")], names)
        done = self.umprof("sweep", "--kernels", "absent", self.subject, "two", status=2)
        self.assertIn("stride_add, unchecked_add", done.stderr)


class Trouble(experiments.StandinCase):
    def test_a_crash_or_a_hang_costs_one_shape(self):
        for bad, status, words in ((5, "failed", "ILLEGAL_ADDRESS"), (6, "timeout", "200 ms"),
                                   (7, "failed", "ended"), (9, "wrong", "differs"), (10, "failed", "outside")):
            with self.subTest(bad):
                shapes = {s.blocks: s for s in self.sweep("fragile", "--grid", f"3,{bad},16", "--timeout", "200ms")}
                self.assertEqual({blocks: s.status for blocks, s in shapes.items()},
                                 {3: "ok", 4: "ok", bad: status, 16: "ok"})
                self.assertIn(words, shapes[bad].reason)
        self.assertEqual(self.results(), ["right"] * 5)

    def test_a_script_does_not_go_on_after_a_crash(self):
        self.umprof("sweep", "--log-file", "log", "--grid", "5", "sh", "-c", '"$0" fragile; echo status $?', self.subject)
        self.assertEqual({line for line in (self.dir / "log").read_text().splitlines() if "status" in line}, {"status 0"})

    def test_a_second_process_that_waited_is_not_taken_for_the_next_run(self):
        self.umprof("sweep", "--grid", "5,16", "sh", "-c", '"$0" fragile & "$0" fragile; wait', self.subject)
        self.assertEqual([s.status for s in self.shapes()], ["ok", "failed", "ok"])

    def test_a_second_run_that_fails_before_the_launch_is_named(self):
        done = self.umprof("sweep", "sh", "-c", '[ -z "$UMPROF_CAPTURE_SITES" ] && exit 3; "$0" stride', self.subject,
                           status=1)
        self.assertIn("did not run as it did at first", done.stderr)

    def test_a_launch_that_fails_by_itself_is_reported(self):
        (shape,) = self.sweep("fragile 5 128", "--force", status=1)
        self.assertEqual(shape.status, "failed")
        self.assertIn("own launch failed", shape.reason)

    def test_a_launch_that_cannot_be_repeated_is_not_called_a_race(self):
        self.assertIn("could not be repeated", self.sweep("once-only", "--grid", "8", status=1)[-1].reason)
        self.assertEqual(set(self.results()), {"right"})

    def test_what_cannot_be_relaunched_is_refused(self):
        for kind, words in (("cooperative", "cooperative"), ("graph", "graph"), ("nccl", "NCCL"),
                            ("heap", "malloc"), ("host-pointer", "ordinary host memory")):
            with self.subTest(kind):
                self.assertIn(words, self.refusal(kind))

    def test_no_room_for_the_copy_or_the_result(self):
        for memory in (100_000, 140_000):
            self.assertIn("no room", self.refusal("stride", env={"STANDIN_MEMORY": str(memory)}))
        self.assertEqual(self.results(), ["right"] * 2)

    def test_bad_flags_are_refused_before_anything_runs(self):
        for flags, words in ((("--grid", "many"), "--grid"), (("--block", "1sm"), "--block"),
                             (("--grid", "1..9000", "--block", "1..32"), "limit"), (("--blocks", "4"), "--grid"),
                             (("--timeout", "soon"), "--timeout"), (("--kernels", "1:2:k:3"), "stream"),
                             (("--max-time", "0"), "--max-time"), (("--label", "last"), "last")):
            self.assertIn(words, self.umprof("sweep", *flags, self.subject, "stride", status=2).stderr)
        self.assertFalse(self.db.exists() or (self.dir / "results.txt").exists())


class Stored(experiments.StandinCase):
    def test_other_commands_read_a_sweep(self):
        self.sweep("stride", "--grid", "1,8,1wave,1wave+1", "--label", "first")
        self.assertEqual(self.json("diagnose", "last")["findings"], self.answer["findings"])
        shapes = self.sweep("stride", "--grid", "1,8,1wave,1wave+1", "--label", "second")
        self.assertIn("stride_add", self.umprof("show", "first").stdout)
        self.assertIn("1wave+1", self.umprof("compare", "--format", "csv", "first", "second").stdout)
        rows = csv.DictReader(io.StringIO(self.umprof("show", "--format", "csv", "second").stdout))
        self.assertEqual([int(row["kernel_ns"]) for row in rows], [s.kernel_ns for s in shapes])
        self.umprof("report", "second", "-o", "page.html")
        self.assertIn("<svg", (self.dir / "page.html").read_text())

    def test_its_times_are_those_of_a_trace(self):
        shape = self.sweep("stride", "--grid", "8")[-1]
        self.umprof("trace", self.subject, "stride", 8, 128)
        self.assertAlmostEqual(self.sql("SELECT mean_ns FROM kernels ORDER BY run_id DESC")[0][0] / shape.kernel_ns,
                               1, delta=0.01)


@harness.needs_managed
class Managed(experiments.StandinCase):
    def test_each_shape_is_measured_on_demand_and_prefetched(self):
        shapes = self.clean_sweep("managed", "--grid", "1,4")
        times = {(s.blocks, s.mode): s.kernel_ns for s in self.right(shapes)}
        self.assertEqual(set(times), {(blocks, mode) for blocks in (1, 4, 16) for mode in ("managed", "prefetch")})
        (traced,), = self.sql("SELECT total_ns FROM kernels")
        self.assertAlmostEqual(times[16, "managed"] / traced, 1, delta=0.02)
        for blocks in (1, 4, 16):  # Each of the two arrays costs a fault.
            self.assertGreater(times[blocks, "managed"] - times[blocks, "prefetch"], 110_000)
        self.assertEqual(self.sql("SELECT count(*) FROM points WHERE mode = 'prefetch' AND total_ns > kernel_ns"), [(3,)])

    def test_without_fault_records_the_arguments_start_on_the_host(self):
        own, prefetched = self.sweep("managed", "--grid", "16", env={"STANDIN_CUPTI_REFUSE_UNIFIED": "28"})
        self.assertGreater(own.kernel_ns - prefetched.kernel_ns, 110_000)

    def test_a_gpu_that_cannot_prefetch_gets_one_mode(self):
        shapes = self.sweep("managed", "--grid", "4", env={"STANDIN_NO_CONCURRENT": "1"})
        self.assertEqual({(s.mode, s.status) for s in shapes}, {("managed", "ok")})

    def test_advice_and_attachment_are_kept(self):
        for kind, env in (("managed-read-mostly", {}), ("managed-on-host", {}),
                          ("managed-attached", {"STANDIN_NO_CONCURRENT": "1"})):
            with self.subTest(kind):
                own = self.sweep(kind, "--grid", "16", env=env)[0]
                traced = self.sql("SELECT total_ns FROM kernels ORDER BY run_id DESC")[0][0]
                self.assertLess(own.kernel_ns, traced * 1.02)
                self.assertGreater(own.kernel_ns, traced * (0.85 if kind == "managed-on-host" else 0.98))

    def test_the_managed_limit_holds(self):
        self.assertIn("limit", self.refusal("managed", env={"UMPROF_MANAGED_LIMIT": "0"}))


if __name__ == "__main__":
    harness.main()
