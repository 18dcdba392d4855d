"""Each report that `nsys stats` prints."""

import re

import harness
import logs
from logs import sample

STATS = {
    ("range", "solve"): (1, 12_000_000, None),
    ("api", "cudaMallocManaged"): (2, 90_000_000, None),
    ("api", "cudaLaunchKernel"): (1203, 10_000_000, None),
    ("kernel", "void relax<float, (int)4>(float **, int)"): (3, 6_000_000, None),
    ("kernel", "scale(float *, int)"): (1200, 1_500_000, None),
    ("migration", "htod"): (20, 750_000, 1_003_146_000),
    ("copy", "dtoh"): (2, 250_000, 2_500_000),
}
SIZES = "Total,Operations,Average,Minimum,Maximum,Operation\n"


def in_locale(text, group, decimal, group_size=3):
    def rewrite(match):
        whole, _, fraction = match[0].replace(",", "").partition(".")
        whole = re.sub(rf"(?<=\d)(?=(\d{{{group_size}}})+$)", group, whole)
        return whole + (decimal + fraction if fraction else "")
    return re.sub(r"(?<= )\d[\d,.]*(?= )", rewrite, text)


def report(text, title):
    return next(part for part in text.split(" ** ") if title in part)


class Summaries(logs.Case):
    def test_text_and_csv(self):
        for name, title in (("nsys-stats.txt", "report7"), ("nsys-stats.csv", None)):
            with self.subTest(name):
                run = self.load(sample(name))
                self.assertEqual(self.totals(), STATS)
                self.assertEqual((run["title"], run["notes"]), (title, []))
                self.assertIsNone(self.unified()["gpu_fault_groups"])

    def test_locales(self):
        for marks in (("", "."), (".", ","), ("", ","), ("'", "."), ("\u2019", "."), (" ", ","),
                      ("\u202f", ","), ("\u00a0", ","), (",", ".", 4)):
            with self.subTest(marks):
                run = self.load(in_locale(sample("nsys-stats.txt"), *marks))
                self.assertEqual(self.totals(), STATS)
                self.assertEqual(run["notes"], [])

    def test_boxed_tables(self):
        lines = []
        for line in sample("nsys-stats.txt").splitlines():
            cells = re.split(r" {2,}", line.strip())
            lines.append(line if len(cells) < 3 else
                         "+" + "+".join(cells) + "+" if cells[0].startswith("--") else
                         "| " + " | ".join(cells) + " |")
        self.load("\n".join(lines))
        self.assertEqual(self.totals(), STATS)

    def test_units_in_the_titles_of_old_versions(self):
        run = self.load(sample("nsys-old.txt"))
        self.assertEqual(self.totals(), {("kernel", "scale"): (2, 700_000, None),
                                         ("copy", "htod"): (2, None, 2 << 20)})
        self.assertEqual(run["notes"], [])

    def test_a_total_titled_as_nvprof_titles_it(self):
        self.load(sample("nsys-stats.txt").replace("Total Time (ns)", "Time (ns)"))
        self.assertEqual(self.totals(), STATS)

    def test_shares_cut_to_whole_numbers_are_complete(self):
        self.load(sample("nsys-stats.txt").replace(" 80.0 ", " 79.0 "))

    def test_two_recordings(self):
        text = sample("nsys-stats.csv")
        self.assertEqual(len(self.runs(text + text.replace("90000000", "90000001"))), 2)

    def test_the_operating_systems_calls_are_no_profile(self):
        self.refusal("".join(sample("nsys-stats.csv").splitlines(True)[:2]))

    def test_reports_that_overlap_count_once(self):
        run = self.load(sample("nsys-overlapping.txt"))
        self.assertEqual(self.totals(), {
            ("kernel", "scale(float *, int)"): (3, 9000, None),
            ("api", "cudaLaunchKernel"): (3, 6000, None),
            ("copy", "htod"): (1, 5000, None),
            ("migration", "htod"): (None, None, 8_389_000),
            ("migration", "dtoh"): (None, None, 4_194_000),
            ("gpu-fault", None): (None, None, None),
            ("cpu-fault", None): (36, None, None),
        })
        self.assertEqual(self.sql(
            "SELECT grid_x, grid_y, block_x, block_y, calls FROM activities WHERE kind = 'kernel'"),
            [(1, 1, 128, 1, 1), (4096, 2, 16, 16, 2)])
        self.assertEqual((self.unified()["gpu_faults"], run["notes"]), (2500, []))

    def test_each_kernel_report_alone(self):
        for title in ("kern_sum", "gb_sum", "api_gpu_sum", "exec_sum"):
            with self.subTest(title):
                self.load(report(sample("nsys-overlapping.txt"), title))
                self.assertEqual(self.sql("SELECT calls, total_ns, min_ns, max_ns FROM kernels"),
                                 [(3, 9000, 2000, 5000)])


OLD_TRACE = """\
 Start(sec)  Duration(nsec)  CorrId  GrdX  GrdY  GrdZ  BlkX  BlkY  BlkZ  Reg/Trd  StcSMem  DymSMem  Bytes  Thru(MB/s)  SrcMemKd  DstMemKd  Device  Ctx  Strm  Name
   0,000000           3.000      19                                                                 4.096   1.365,000  Pinned    Device    Some GPU 1080 Ti (1)    1    13  [CUDA memcpy HtoD]
   0,000000         200.000      36  1.024    1     1    64     1     1       28        0        0                                         Some GPU 1080 Ti (1)    1    13  step
   0,000000         100.000      37  1.024    1     1    64     1     1       28        0        0                                         Some GPU 1080 T\u2026    1    13  step
"""  # noqa: E501


class Edited(logs.Case):
    def test_deleted_columns_units_in_cells_and_shortened_names(self):
        self.assertEqual(self.load(sample("nsys-copied.txt"))["notes"], [])
        name = "void <unnamed>::relax<float, (int)4, Stenc\u2026"
        self.assertEqual(self.totals(), {("kernel", name): (3, 1_500_000, None),
                                         ("kernel", name + " #2"): (1000, 500_000, None),
                                         ("copy", "htod"): (None, 2_500_000, None)})

    def test_a_total_from_the_mean(self):
        self.load("Instances  Avg (us)  Name\n4  2.5  step(int)\n")
        self.assertEqual(self.totals(), {("kernel", "step(int)"): (4, 10_000, None)})

    def test_an_old_trace(self):
        self.assertIn("lost its start times", self.load(OLD_TRACE)["notes"][0])
        self.assertEqual(self.totals(), {("kernel", "step"): (2, 300_000, None), ("copy", "htod"): (1, 3000, 4096)})
        self.assertEqual(self.sql("SELECT ordinal, name FROM devices"), [(1, "Some GPU 1080 Ti")])
        self.assertEqual(self.sql("SELECT count(*) FROM events"), [(0,)])

    def test_only_the_first_start_is_zero(self):
        self.load(OLD_TRACE.replace("0,000000         ", "0,000100         ").replace("0,000100           3", "0,000000 3"))
        self.assertEqual(self.sql("SELECT start_ns FROM events ORDER BY 1"), [(0,), (100_000,), (100_000,)])

    def test_a_table_that_is_not_read_makes_the_run_partial(self):
        text = sample("nsys-stats.txt")
        line = len(text.splitlines()) + 1
        for table in ("Time (%)  Instances  Min (ns)  Max (ns)\n100.0  3  1  2\n",
                      "Time (%)  Total Time (ns)  Mine  Instances  Name\n100.0  5  x  3  step\n"):
            with self.subTest(table):
                run = self.load(text + table, "partial")
                self.assertIn(f"table at line {line} was not read", " ".join(run["notes"]))

    def test_other_titles_for_the_names(self):
        for title, kind, name in (("Kernel", "kernel", "step"), ("API Call", "api", "cudaFree"),
                                  ("API Name", "api", "cudaFree")):
            with self.subTest(title):
                self.load(f"| {title} | Time (%) | Total Time (ns) | Calls |\n| {name} | 100.0 | 5,000 | 2 |\n")
                self.assertEqual(self.totals(), {(kind, name): (2, 5000, None)})

    def test_export_warns_of_a_damaged_row(self):
        path = self.write(sample("nsys-stats.csv").replace("6000.000", "#VALUE!"))
        self.assertIn("damaged at line 7", self.umprof("export", path).stderr)


class Ambiguity(logs.Case):
    def test_a_missing_unit_of_size(self):
        for row, unit, size in (("96.000,3,32.000,4.000,60.000", "KiB", 96 << 10),
                                ("0.098,3,0.033,0.004,0.061", "MB", 98_000),
                                ("98304,3,32768,4096,61440", "B", 98304)):
            with self.subTest(unit):
                run = self.load(f"{SIZES}{row},[CUDA Unified Memory memcpy HtoD]\n")
                self.assertEqual(self.unified()["htod_bytes"], size)
                self.assertIn(f"read as {unit},", run["notes"][0])

    def test_a_missing_unit_of_time(self):
        run = self.load(sample("nsys-old.txt").replace(" (nanoseconds)", ""))
        self.assertEqual(self.totals()["kernel", "scale"], (2, 700_000, None))
        self.assertIn("nanoseconds", run["notes"][0])

    def test_a_comma_that_nothing_settles(self):
        run = self.load("Total (MB);Count;Min (MB);Operation\n8,389;2;4,194;[CUDA memcpy HtoD]\n")
        self.assertEqual(self.totals()["copy", "htod"], (2, None, 8_389_000))
        self.assertIn("8,389 at line 2", run["notes"][0])

    def test_a_size_that_prints_as_zero_is_unknown(self):
        self.load("Total (MB),Count,Operation\n0.000,2,[CUDA memcpy HtoD]\n")
        self.assertEqual(self.totals()["copy", "htod"], (2, None, None))

    def test_a_blank_cell_that_has_lost_its_place(self):
        run = self.load(re.sub(" +", " ", sample("nsys-overlapping.txt")))
        self.assertIsNone(self.unified()["gpu_faults"])
        self.assertEqual(self.unified()["cpu_faults"], 36)
        self.assertEqual(self.unified()["htod_bytes"], 8_389_000)
        self.assertIn("ambiguous", run["notes"][0])


class Traces(logs.Case):
    def test_blank_cells_with_and_without_their_spacing(self):
        text = sample("nsys-trace.txt")
        for form in (text, re.sub(" +", " ", text), in_locale(text, ".", ",")):
            run = self.load(form)
            self.assertEqual((run["title"], run["notes"]), ("run3", []))
            self.assertEqual(self.sql(
                "SELECT kind, start_ns, duration_ns, correlation, lane, bytes, memory, grid_x, "
                "error FROM events ORDER BY start_ns"), [
                ("copy", 1e6, 1e5, 1030, 7, 1_049_000, "pageable", None, None),
                ("memset", 1.2e6, 2e3, 1031, 7, 4000, "device", None, None),
                ("api", 1.9e6, 2e4, 1032, 301, None, None, None, None),
                ("kernel", 2e6, 3e6, 1032, 13, None, None, 4096, None),
                ("migration", 2.1e6, 5e4, None, None, 1_044_000, None, None, None),
                ("api", 6e6, 1e3, 1033, 301, None, None, None, "cudaErrorInvalidConfiguration"),
            ])
            self.assertEqual(self.sql("SELECT ordinal, name FROM devices"),
                             [(0, "NVIDIA RTX A2000")])

    def test_a_summary_supplies_only_what_the_trace_lacks(self):
        header = "Time (%) Total Time (ns) Instances Avg (ns) Min (ns) Max (ns) Name\n"
        for calls, total in ((1, 3_000_000), (4, 9_000_000)):
            self.load(f"{sample('nsys-trace.txt')}\n{header}"
                      f"100.0 {total} {calls} 1.0 1 3000000 scale(float *, int)\n")
            self.assertEqual(self.totals()["kernel", "scale(float *, int)"], (calls, total, None))


if __name__ == "__main__":
    harness.main()
