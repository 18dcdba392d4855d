"""Hardware counters on a real GPU: their values, and that replay changes nothing."""

import csv
import io
import shutil
import subprocess
import sys
import unittest

import counting
import harness

PATTERNS = harness.BUILD / "tests" / "counters" / "counters-patterns"
REPLAY = harness.BUILD / "tests" / "counters" / "counters-replay"
KERNELS = ["coalesced", "strided", "conflicting", "divergent"]
N = 128 << 20  # as in patterns.cu
COUNT_TOLERANCE, RATE_TOLERANCE = 0.02, 0.10

OPERATIONS = "smsp__sass_thread_inst_executed_op_{}_pred_on.sum"
# Written out again, so that a slip in umprof's own table shows. Each is a weighted sum.
NCU = {
    "achieved_occupancy": {"sm__warps_active.avg.pct_of_peak_sustained_active": 0.01},
    "gld_throughput": {"l1tex__t_bytes_pipe_lsu_mem_global_op_ld.sum.per_second": 1},
    "gst_throughput": {"l1tex__t_bytes_pipe_lsu_mem_global_op_st.sum.per_second": 1},
    "gld_efficiency": {"smsp__sass_average_data_bytes_per_sector_mem_global_op_ld.pct": 1},
    "gst_efficiency": {"smsp__sass_average_data_bytes_per_sector_mem_global_op_st.pct": 1},
    "shared_ld_bank_conflict": {"l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld.sum": 1},
    "shared_st_bank_conflict": {"l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_st.sum": 1},
    "branch_efficiency": {"smsp__sass_average_branch_targets_threads_uniform.pct": 1},
    "warp_execution_efficiency": {"smsp__thread_inst_executed_per_inst_executed.ratio": 100 / 32},
    "dram_read_throughput": {"dram__bytes_read.sum.per_second": 1},
    "dram_write_throughput": {"dram__bytes_write.sum.per_second": 1},
    "flop_count_sp": {OPERATIONS.format("fadd"): 1, OPERATIONS.format("fmul"): 1,
                      OPERATIONS.format("ffma"): 2},
    "inst_integer": {OPERATIONS.format("integer"): 1},
    "inst_executed": {"smsp__inst_executed.sum": 1},
    "atomic_transactions": {"l1tex__t_sectors_pipe_lsu_mem_global_op_atom.sum": 1,
                            "l1tex__t_sectors_pipe_lsu_mem_global_op_red.sum": 1},
    "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum": {
        "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum": 1},
}

TORCH = """
import torch
x = torch.zeros(1 << 20, device="cuda")
for _ in range(3):
    x += 1
print(int(x.sum()))
"""
CUPY = """
import cupy
x = cupy.zeros(256, dtype="int32")
for name, body in ("bump", "x[threadIdx.x]++;"), ("speak", 'if (!threadIdx.x) printf("hi\\\\n");'):
    cupy.RawKernel('extern "C" __global__ void %s(int *x) { %s }' % (name, body), name)(
        (1,), (256,), (x,))
print(x.get().sum())
"""


def has_module(name):
    return subprocess.run([sys.executable, "-c", "import importlib.util as u, sys; "
                           f"sys.exit(not u.find_spec('{name}'))"]).returncode == 0


def ncu_values():
    """CUPTI's replay does not empty the caches between passes, so ncu's must not."""
    names = sorted({name for terms in NCU.values() for name in terms})
    output = subprocess.run(
        ["ncu", "--clock-control", "none", "--cache-control", "none", "--csv",
         "--print-units", "base", "--metrics", ",".join(names),
         "--kernel-name", "regex:" + "|".join(KERNELS), str(PATTERNS)],
        check=True, capture_output=True, text=True).stdout
    raw = {(row["Kernel Name"], row["Metric Name"]): float(row["Metric Value"].replace(",", ""))
           for row in csv.DictReader(io.StringIO(output[output.index('"ID"'):]))}
    return {(kernel, metric): sum(weight * raw[kernel, name] for name, weight in terms.items())
            for kernel in KERNELS for metric, terms in NCU.items()}


class Counters(counting.Case):
    def values(self):
        return {(kernel, metric): mean for kernel, metric, mean in
                self.sql("SELECT kernel, metric, mean FROM counters")}

    def counted(self, metric="inst_executed"):
        return dict(self.sql("SELECT kernel, sum(launches) FROM counters WHERE metric = ? "
                             "GROUP BY kernel", metric))

    def signal(self):
        return self.sql("SELECT state FROM signals WHERE signal = 'counters'")[0][0]

    def replay(self, options, *cases):
        done = self.counting("trace", *options, "--", REPLAY, *cases)
        for case in cases:
            self.assertIn(f"{case}: right", done.stdout)
        return done

    @unittest.skipUnless(shutil.which("ncu"), "there is no ncu")
    def test_values_agree_with_ncu_and_with_the_source(self):
        self.counting("trace", "--metrics", ",".join(NCU), "--kernels", "|".join(KERNELS), PATTERNS)
        ours = self.values()
        self.assertEqual(ours["coalesced", "flop_count_sp"], 2 * N)
        self.assertEqual(ours["coalesced", "gld_efficiency"], 100)
        self.assertEqual(ours["strided", "gld_efficiency"], 12.5)
        self.assertAlmostEqual(ours["conflicting", "shared_ld_bank_conflict"] /
                               (N / 32 * 16 * 31), 1, delta=COUNT_TOLERANCE)
        for key, theirs in ncu_values().items():
            print(f"{key[0]:12} {key[1]:46} {ours[key]:12.6g} ncu {theirs:12.6g}")
            # Occupancy is warps a cycle, and varies from run to run like the other rates.
            is_rate = "throughput" in key[1] or key[1] == "achieved_occupancy"
            tolerance = RATE_TOLERANCE if is_rate else COUNT_TOLERANCE
            with self.subTest(key):
                self.assertAlmostEqual(ours[key], theirs, delta=tolerance * theirs)

    def test_replay_changes_no_result_and_no_output(self):
        done = self.replay(["--metrics", "inst_executed,gld_efficiency,dram_read_bytes"],
                           "in-place", "atomics", "mapped", "registered", "pooled", "printing",
                           "threads", "graph", "refused", "reset")
        self.assertEqual(done.stdout.count("hello from the GPU"), 1)
        self.assertEqual(self.signal(), "collected")
        self.assertEqual(self.counted(), {"increment": 23, "tally": 1})
        self.assertEqual(self.sql("SELECT name, calls FROM kernels ORDER BY name"),
                         [("greet", 1), ("increment", 25), ("tally", 1)])
        self.assertEqual(self.sql("SELECT sum(calls), sum(total_ns) FROM activities "
                                  "WHERE kind = 'kernel' AND replayed"), [(24, None)])
        self.assertIn("printf", done.stderr)
        self.assertIn("graphs", done.stderr)

    def test_why_counts_a_kernel_that_prints_and_shows_its_output_once(self):
        done = self.umprof("why", "--max-time", "8s", REPLAY, "printing")
        self.assertEqual((done.stdout + done.stderr).count("hello from the GPU"), 1)
        self.assertEqual(self.sql("SELECT DISTINCT kernel FROM counter"), [("greet",)])

    def test_other_launch_calls_and_contexts(self):
        self.replay(["--metrics", "inst_executed,gld_efficiency"], "other-calls", "contexts")
        self.assertEqual(self.signal(), "collected")
        self.assertEqual(self.counted(), {"increment": 8})

    def test_a_kernel_that_fails_has_no_counters(self):
        self.replay(["--metrics", "inst_executed,gld_efficiency"], "failing")
        self.assertEqual(self.counted(), {"increment": 2})

    def test_two_processes_compete_for_the_counters(self):
        done = self.counting("trace", "--metrics", "inst_executed,gld_efficiency", "--", "sh", "-c",
                             '"$0" threads & "$0" threads; wait', REPLAY)
        self.assertEqual(done.stdout, "threads: right\n" * 2)
        self.assertEqual(self.sql("SELECT calls FROM kernels"), [(16,)])
        self.assertEqual(self.signal(), "collected" if self.counted() == {"increment": 16}
                         else "truncated")
        print(self.counted(), self.sql("SELECT detail FROM signals WHERE signal = 'counters'"))

    def test_diagnose_leaves_later_launches_their_times(self):
        self.replay(["--metrics", "diagnose,dram__byts_read.sum"], "mapped", "in-place")
        self.assertEqual(self.counted(), {"increment": 1})
        self.assertEqual(self.sql("SELECT count(*), count(duration_ns) FROM events "
                                  "WHERE kind = 'kernel'"), [(4, 3)])
        slowest, = self.sql("SELECT max(duration_ns) FROM events WHERE name = 'cudaLaunchKernel'")[0]
        replay, = self.sql("SELECT duration_ns FROM events WHERE name = 'Counter collection'")[0]
        self.assertLess(slowest, replay / 10)
        self.assertIn("did you mean 'dram__bytes_read.sum'", str(self.sql("SELECT text FROM notes")))

    def test_a_replay_that_does_not_fit_on_the_gpu_is_announced_and_left_out(self):
        done = self.replay(["--metrics", "diagnose"], "reserving")
        self.assertEqual(self.counted(), {})
        self.assertIn("umprof: Kernels are not counted", done.stderr)
        self.assertIn("XLA_PYTHON_CLIENT_PREALLOCATE", done.stderr)

    def test_a_busy_gpu_is_not_waited_for_for_ever(self):
        self.replay(["--metrics", "inst_executed", "--kernels", "::increment:1|3"],
                    "waiting", "in-place")
        self.assertEqual(self.signal(), "truncated")
        self.assertEqual(self.counted(), {"increment": 1})

    def test_all_of_nvprofs_names_at_once(self):
        self.replay(["--metrics", "all", "--events", "all", "--kernels", "tally"], "atomics")
        values = self.values()
        self.assertGreater(len(values), 100)
        self.assertEqual(values["tally", "threads_launched"], 64 * 256)

    def test_query_lists_modern_names(self):
        names = [metric["name"] for metric in self.json("trace", "--query-metrics")["metrics"]]
        self.assertIn("achieved_occupancy", names)
        self.assertIn("smsp__inst_executed.sum", names)

    def test_run_gives_each_point_its_own_counters(self):
        self.counting("run", "--kernel", "add", "--mode", "explicit,zero-copy", "--n", "1M,2M",
                      "--grid", 1024, "--metrics", "flop_count_sp,sysmem_read_bytes")
        rows = self.sql("SELECT mode, n, metric, mean FROM counters JOIN points USING (point_id)")
        self.assertEqual(len(rows), 8)
        for mode, n, metric, mean in rows:
            expected = n if metric == "flop_count_sp" else 8 * n * (mode == "zero-copy")
            self.assertAlmostEqual(mean, expected, delta=COUNT_TOLERANCE * n, msg=(mode, metric))

    def test_pytorch(self):
        if not has_module("torch"):
            self.skipTest("there is no PyTorch")
        done = self.counting("trace", "--metrics", "diagnose", "--metric-launches", 1, "--",
                             sys.executable, "-c", TORCH)
        self.assertEqual(done.stdout, f"{3 << 20}\n")
        self.assertEqual(self.signal(), "collected")
        self.assertEqual(set(self.counted()), {name for name, in self.sql("SELECT name FROM kernels")})

    def test_the_driver_api_through_cupy(self):
        if not has_module("cupy"):
            self.skipTest("there is no CuPy")
        done = self.counting("trace", "--metrics", "inst_executed,gld_efficiency", "--",
                             sys.executable, "-c", CUPY)
        self.assertEqual(sorted(done.stdout.split()), ["256", "hi"])
        self.assertEqual(self.counted(), {"bump": 1})


if __name__ == "__main__":
    harness.main()
