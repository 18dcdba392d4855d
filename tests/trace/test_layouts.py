"""nvprof's layouts: their form, and that `umprof import` reads them back."""

import csv

import harness
import scripted

SCRIPT = """
init
allocate managed 0x200000 8388608
repeat 3 unified cpu-fault - write -1 0x201000 0 0
copy htod pageable device 4194304 0 400000
copy - - device 1024 500000 1000
kernel _Z3addiPfS_ 600000 5000000 4096 256
kernel _Z3addiPfS_ 5700000 250000 4096 256
kernel _Z4fillILi2EEvPi 6000000 999 1 32
repeat 2 unified gpu-fault - read 0 0x202000 9 2000000
unified migration htod fault 0 0x200000 2097152 500000
unified migration dtoh fault 0 0x200000 4096 2000
unified thrash - - 0 0x200000 4096 0
unified throttle - - 0 0x200000 0 700
unified remote-map - policy 0 0x200000 4096 0
call cudaMalloc 2
copy dtoh device pinned 300 6100000 2000
"""
UNIFIED = ("htod_bytes", "dtoh_bytes", "gpu_fault_groups", "gpu_fault_ns", "cpu_faults")


class Layouts(scripted.Case):
    def log(self, *flags, script=SCRIPT):
        self.trace(script, "--log-file", "log", *flags)
        return (self.dir / "log").read_text()

    def facts(self, reference):
        run = self.json("show", reference)["runs"][0]
        return ([(k["name"], k["calls"], k["total_ns"]) for k in run["kernels"]],
                [run["unified"][key] for key in UNIFIED])

    def test_import_gives_the_same_numbers(self):
        expected = ([("add(int, float*, float*)", 2, 5250000), ("void fill<2>(int*)", 1, 999)],
                    [2097152, 4096, 2, 4000000, 3])
        both = ["--print-gpu-trace", "--print-api-trace"]
        for flags in (["--csv"], both[:1], both, ["--csv", both[0]], ["--csv", *both]):
            with self.subTest(flags):
                self.log(*flags)
                self.assertEqual(self.facts("last"), expected)
                self.assertEqual(self.facts("log"), expected)

    def test_import_reads_the_api_trace(self):
        for flags in (["--print-api-trace"], ["--print-api-trace", "--csv"]):
            with self.subTest(flags):
                self.log(*flags)
                self.umprof("import", "log")
                self.assertEqual(self.totals("api"), {"cudaLaunchKernel": 3, "cudaMemcpy": 2,
                                                      "cudaMemset": 1, "cudaMalloc": 1})

    def test_the_text_trace(self):
        lines = [" ".join(line.split()) for line in self.log("--print-gpu-trace").splitlines()]
        self.assertIn("0ns 400.00us - - - - - 4.0000MB 9.7656GB/s Pageable Device Scripted GPU (0 - 7 "
                      "- - [CUDA memcpy HtoD]", lines)
        self.assertIn("600.00us 5.0000ms (4096 1 1) (256 1 1) 16 0B 0B - - - - Scripted GPU (0 - 7 "
                      "- - add(int, float*, float*) [4]", lines)
        log = self.log("--print-api-trace")
        self.assertIn("cudaLaunchKernel (void fill<2>(int*) [6])", log)
        self.assertIn("Warning: cudaMalloc failed with cudaErrorMemoryAllocation (1 call)", log)

    def test_csv_is_a_table_once_the_marked_lines_are_gone(self):
        name = 'odd,"name"\x1b[31m'
        for flags in ([], ["--print-gpu-trace"], ["--print-gpu-trace", "--print-api-trace"]):
            with self.subTest(flags):
                log = self.log("--csv", *flags, script=f"init; kernel {name} 0 10; call cudaFree 1")
                rows = list(csv.reader(line for line in log.splitlines() if not line.startswith("==")))
                self.assertEqual({len(row) for row in rows}, {len(rows[0])})
                self.assertIn(name.replace("\x1b", " "), [row[rows[0].index("Name")] for row in rows])

    @harness.needs_counters
    def test_counters_are_listed_and_their_kernels_have_no_time(self):
        self.env["STANDIN_CUPTI_REFUSE_COUNTERS"] = "0"
        for flags in (["--csv"], ["--print-gpu-trace"]):
            with self.subTest(flags):
                self.log(*flags, "-m", "achieved_occupancy,gld_efficiency,gld_throughput",
                         script="init; kernel k 0 1000")
                self.umprof("import", "log")
                traced, imported = (self.sql(
                    "SELECT kernel, metric, unit, mean FROM counters WHERE run_id = "
                    f"(SELECT max(run_id) - {back} FROM runs) ORDER BY metric") for back in (1, 0))
                self.assertEqual([row[:3] for row in imported], [row[:3] for row in traced])
                self.assertEqual(len(traced), 3)
                for ours, theirs in zip(traced, imported):
                    self.assertAlmostEqual(theirs[3] / ours[3], 1, places=3)
                self.assertEqual(self.totals("kernel", "total_ns"), {"k": (1, None)})


if __name__ == "__main__":
    harness.main()
