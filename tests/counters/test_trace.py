"""`trace --metrics` on the stand-in, whose counters all read N for the Nth counted launch."""

import harness
import scripted

ADD = "_Z3addiPf"
GRANTED = {"STANDIN_CUPTI_REFUSE_COUNTERS": "0"}


class Counting(scripted.Case):
    def count(self, script, *flags, metrics="inst_executed", **switches):
        return self.trace("init;" + script, "--metrics", metrics, *flags,
                          env={**GRANTED, **switches})

    def rows(self, columns="kernel, grid_x, launches", metric="inst_executed"):
        return self.sql(f"SELECT {columns} FROM counters WHERE metric = ? AND "
                        "run_id = (SELECT max(run_id) FROM runs) ORDER BY 1, 2", metric)

    def test_every_launch_is_counted_and_none_is_timed(self):
        done = self.count(f"repeat 3 kernel {ADD} 0 500 4 64", metrics="inst_executed,flop_count_sp")
        self.assertEqual(self.rows("kernel, block_x, launches, minimum, maximum, mean"),
                         [("add(int, float*)", 64, 3, 1, 3, 2)])
        self.assertEqual(self.rows("mean, unit", "flop_count_sp"), [(8, None)])
        self.assertEqual(self.totals("kernel", "total_ns"), {"add(int, float*)": (3, None)})
        self.assertEqual(self.totals("api", "total_ns")["cudaLaunchKernel"], (3, None))
        self.assertEqual(self.totals("overhead")["Counter collection"], 3)
        self.assertEqual(self.signals()["counters"], "collected")
        self.assertIn("flop_count_sp", done.stderr)

    def test_diagnose_counts_one_launch_of_each_shape_and_device(self):
        self.count("repeat 3 kernel a 0 500 1 32; repeat 2 kernel a 0 500 2 32;"
                   "kernel a 0 500 2 32 1", metrics="diagnose")
        self.assertEqual(self.rows("grid_x, device, launches"), [(1, 0, 1), (2, 0, 1), (2, 1, 1)])
        self.assertEqual(self.totals("kernel", "total_ns"), {"a": (6, 1500)})

    def test_of_many_kernels_only_those_that_hold_the_time_are_counted(self):
        first = ";".join(f"kernel first{number} 0 5" for number in range(32))
        script = first + "; repeat 9 kernel main 0 90000; repeat 9 kernel small 0 50"
        done = self.count(script, metrics="diagnose")
        counted = {name for name, *_ in self.rows()}
        self.assertEqual({name for name in counted if "first" not in name}, {"main"})
        self.assert_says(done, "--metric-launches 1 counts all")
        self.count(script, "--metric-launches", 1, metrics="diagnose")
        self.assertEqual(len(self.rows()), 34)

    def test_warnings_and_progress_are_shown_while_the_program_runs(self):
        script = ('file=$UMPROF_CAPTURE_FOLDER/counters.progress; echo "!slow" >>"$file";'
                  'echo ">void add(int)" >>"$file"; sleep 4; echo ended >&2')
        said = self.umprof("trace", "--metrics", "ipc", "sh", "-c", script).stderr
        self.assertIn("umprof: slow\numprof: reading counters: launch 1, add\nended\n", said)

    def test_the_number_of_launches_can_be_set(self):
        self.count("repeat 5 kernel a 0 500", "--metric-launches", 2)
        self.assertEqual(self.rows(), [("a", 1, 2)])
        self.assertEqual(self.totals("kernel", "total_ns"), {"a": (5, 1500)})

    def test_diagnose_spares_the_first_launch_on_managed_memory(self):
        script = "driver cuMemAllocManaged 0; kernel a 0 900; kernel a 0 500; kernel once 0 700"
        done = self.count(script, metrics="diagnose")
        self.assertEqual(self.rows(), [("a", 1, 1)])
        self.assertEqual(self.totals("kernel", "total_ns"), {"a": (2, 900), "once": (1, 700)})
        self.assert_says(done, "ran only once", "--metric-launches 1", "can move managed pages")
        self.count(script, "--metric-launches", 1, metrics="diagnose")
        self.assertEqual(self.rows(), [("a", 1, 1), ("once", 1, 1)])

    def test_kernels_chooses_by_name_invocation_and_context(self):
        script = f"kernel {ADD} 0 5 1; kernel mul 0 5 2; kernel {ADD} 0 5 3; kernel mul 0 5 4 32 1"
        for text, grids in [("add(int, float*)", [1, 3]), ("^mul", [2, 4]), ("_Z3add", [1, 3]),
                            (":::2", [3, 4]), ("::add:1", [1]), ("2:::", [4])]:
            with self.subTest(text):
                self.count(script, "--kernels", text)
                self.assertEqual([grid for grid, _ in self.rows("grid_x, launches")], grids)
        self.assert_says(self.count(script, "--kernels", "sub"), "'sub' matched no launch")

    def test_only_launches_between_start_and_stop_are_counted(self):
        self.count("kernel a 0 5; driver cuProfilerStart 0; kernel b 0 5;"
                   "driver cuProfilerStop 0; kernel c 0 5", "--profile-from-start", "off")
        self.assertEqual(self.rows(), [("b", 1, 1)])

    def test_threads_take_turns(self):
        self.count("threads repeat 50 kernel a 0 5")
        self.assertEqual(self.rows("launches, minimum, maximum, mean"), [(200, 1, 200, 100.5)])

    def test_captures_graphs_and_nccl_are_left_alone(self):
        done = self.count("driver cuStreamBeginCapture_v2 0; kernel captured 0 5;"
                          "driver cuStreamEndCapture 0; driver cuGraphLaunch 0;"
                          "kernel ncclDevKernel_AllReduce 0 5; kernel after 0 5")
        self.assertEqual(self.rows(), [("after", 1, 1)])
        self.assert_says(done, "inside CUDA graphs", "NCCL")

    def test_a_misspelt_name_is_refused_before_the_program_runs(self):
        done = self.trace("print ran", "--metrics", "acheived_occupancy", status=2)
        self.assertEqual(done.stdout, "")
        self.assert_says(done, "did you mean 'achieved_occupancy'?")

    def test_a_misspelt_modern_name_costs_no_other(self):
        done = self.count("kernel a 0 5", metrics="dram__byts_read.sum,inst_executed")
        self.assertEqual(self.rows(), [("a", 1, 1)])
        self.assert_says(done, "did you mean 'dram__bytes_read.sum'?")
        done = self.count("kernel a 0 5", metrics="dram__byts_read.sum")
        self.assertEqual(self.signals()["counters"], "unsupported")
        self.assert_says(done, "did you mean 'dram__bytes_read.sum'?", "none of the metrics")

    def test_refusals_say_what_to_do_and_leave_the_trace_whole(self):
        for switches, state, advice in [
                ({"STANDIN_CUPTI_REFUSE_COUNTERS": "35"}, "denied", "ERR_NVGPUCTRPERM"),
                ({"STANDIN_CUPTI_REFUSE_COUNTERS": "43"}, "unsupported", "MIG"),
                ({"STANDIN_CUPTI_REFUSE_COUNTERS": "26"}, "truncated", "other profiler"),
                ({"STANDIN_CUPTI_OLD_GPU": "1"}, "unsupported", "compute capability 7.5")]:
            with self.subTest(advice):
                done = self.count("repeat 20 kernel a 0 500", **switches)
                self.assertEqual(self.signals()["counters"], state)
                self.assertEqual(self.rows(), [])
                self.assertEqual(self.totals("kernel", "total_ns"), {"a": (20, 10000)})
                self.assert_says(done, advice)

    def test_a_lost_range_is_no_zero(self):
        self.count("repeat 3 kernel a 0 5", STANDIN_CUPTI_LOSE_RANGE="2")
        self.assertEqual(self.rows("launches, minimum, maximum"), [(2, 1, 3)])
        self.assertEqual(self.sql("SELECT state, dropped FROM signals WHERE signal = 'counters'"),
                         [("truncated", 1)])


if __name__ == "__main__":
    harness.main()
