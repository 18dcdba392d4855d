"""The traces and tables of PyTorch's profiler."""

import gzip
import json
import random
import re

import harness
import logs
from logs import sample

TRACE = sample("torch-trace.json")
TABLE = sample("torch-table.txt")
SITES = """SELECT coalesce(a.name, a.kind), s.file, s.line, s.function, s.callee, s.operation, c.line
           FROM activity a JOIN site s ON s.id = a.site_id LEFT JOIN site c ON c.id = s.caller_id"""
LOADER = "enumerate(DataLoader)#_SingleProcessDataLoaderIter.__next__"
WORK = {("kernel", "ampere_sgemm_128x64_tn"): (4, 6_000_000, None),
        ("kernel", "triton_poi_fused_0"): (2, 2_000_000, None),
        ("kernel", "void at::native::reduce_kernel<512, 1..."): (2, 1_500_000, None),
        ("copy", "htod"): (2, 500_000, None)}


def with_events(change):
    trace = json.loads(TRACE, parse_float=str)
    trace["traceEvents"] = change(trace["traceEvents"])
    return json.dumps(trace)


class Traces(logs.Case):
    def sites(self):
        return {row[0]: row[1:] for row in self.sql(SITES)}

    def test_events_gpu_and_rank(self):
        run = self.load(TRACE)
        self.assertEqual((run["format"], run["rank"]), ("torch-trace", 3))
        self.assertEqual(self.totals(), {
            ("kernel", "product(float*)"): (1, 100_001, None), ("kernel", "gradient(float*)"): (1, 200_000, None),
            ("copy", "htod"): (1, 10_500, 4096), ("api", "cudaMemcpyAsync"): (1, 30_000, None),
            ("api", "cudaLaunchKernel"): (1, 8000, None), ("api", "cuLaunchKernel"): (1, 7000, None),
            ("api", "cudaStreamSynchronize"): (1, 40_000, None), ("range", "ProfilerStep"): (1, 990_000, None),
            ("range", LOADER): (1, 80_000, None), ("sample", None): (1, 80_000, None)})
        self.assertEqual(self.sql("SELECT first_start_ns, grid_x, grid_y, block_x, registers FROM activity "
                                  "WHERE name LIKE 'product%'"), [(1700000000000250125, 80, 2, 128, 32)])
        self.assertEqual(self.sql("SELECT memory FROM activity WHERE kind = 'copy'"), [("pageable",)])
        self.assertEqual(self.sql("SELECT ordinal, name, cc_major, sm_count FROM devices"), [(1, "Busy GPU", 8, 40)])

    def test_lines_and_operators(self):
        self.load(TRACE)
        sites, step = self.sites(), ("train.py", 12, "step")
        self.assertEqual(sites["product(float*)"], (*step, "Sequential.forward > Linear.forward", "aten::addmm", 40))
        self.assertEqual(sites["gradient(float*)"], (*step, "Tensor.backward", "aten::mm", 40))
        self.assertEqual(sites["cudaStreamSynchronize"], (*step, "Tensor.item", None, 40))
        self.assertEqual(sites["sample"], (*step, LOADER, None, 40))

    def test_operators_without_stacks(self):
        self.load(with_events(lambda events: [event for event in events if event.get("cat") != "python_function"]))
        self.assertEqual(self.sites()["product(float*)"], (None, None, None, None, "aten::addmm", None))

    def test_numbered_annotations_make_one_site_and_lose_no_kernel(self):
        def step(number):
            host = {"ph": "X", "pid": 1, "tid": 1, "ts": 10 * number + 1, "args": {"correlation": number}}
            return [{**host, "cat": "user_annotation", "name": f"step {number}", "dur": 9},
                    {**host, "cat": "cuda_runtime", "name": "cudaLaunchKernel", "dur": 2},
                    {**host, "cat": "kernel", "name": "k", "pid": 0, "dur": 3}]
        self.load(json.dumps([event for number in range(20_100) for event in step(number)]))
        self.assertEqual(self.sql("SELECT callee FROM site"), [("step N",)])
        self.assertEqual((self.totals()["kernel", "k"][0], self.signals()["ranges"]), (20_100, "truncated"))

    def test_the_first_versions_of_the_format(self):
        host = {"ph": "X", "pid": 5, "tid": "5", "ts": 100}
        self.load(json.dumps([
            {**host, "cat": "Operator", "name": "aten::mm", "dur": 20, "args": {
                "Call stack": "/env/lib/python3.7/site-packages/torch/nn/functional.py(9): linear;a.py(54): <module>"}},
            {**host, "cat": "Runtime", "name": "cudaLaunchKernel", "dur": 5, "args": {"correlation": 8}},
            {"ph": "X", "cat": "Kernel", "name": "k", "pid": 0, "tid": "stream 7", "ts": 110, "dur": 3,
             "args": {"stream": 7, "correlation": 8}}]))
        self.assertEqual(self.sites()["k"], ("a.py", 54, "<module>", "linear", "aten::mm", None))

    def test_any_order_and_encoding_reads_alike(self):
        self.load(TRACE)
        expected = self.totals(), self.sites()
        chance = random.Random(2)
        shuffled = [with_events(lambda events: chance.sample(events, len(events))) for _ in range(5)]
        for form in (*shuffled, gzip.compress(TRACE.encode()), TRACE.encode("utf-16"), TRACE.encode("utf-8-sig")):
            self.load(form)
            self.assertEqual((self.totals(), self.sites()), expected)

    def test_a_folder_of_ranks_is_one_job(self):
        (self.dir / "ranks").mkdir()
        for rank in range(2):
            text = TRACE.replace('"rank": 3', f'"rank": {rank}').replace('"dur": 200,', f'"dur": 20{rank},')
            self.write(gzip.compress(text.encode()), f"ranks/{rank}.pt.trace.json.gz")
        runs = self.json("import", "ranks")["runs"]
        self.assertEqual([(run["rank"], run["job"]) for run in runs], [(0, runs[0]["job"]), (1, runs[0]["job"])])
        self.assertIsNotNone(runs[0]["job"])
        self.assertTrue(all(run["already_stored"] for run in self.json("import", "ranks")["runs"]))

    def test_refusals(self):
        packed = gzip.compress(TRACE.encode())
        for content, pattern in (
                (TRACE[:TRACE.index("aten::linear")], "cut short at line 16"),
                (TRACE.replace('"aten::addmm",', '"aten::addmm"'), "damaged at line 17"),
                (TRACE.replace("[[8, 64], []]", "[" * 100_000), "line 16 .* nested more than 100 deep"),
                (TRACE.replace("no name", "x" * (5 << 20)), "value of more than 4 MiB"),
                (packed[:-30], "gzip, and cut short"), (packed[:-8] + bytes(8), "gzip, and damaged"),
                (f"```json\n{TRACE}```\n", "other text before it"),
                (with_events(lambda events: events[:5]), "ProfilerActivity.CUDA"),
                (with_events(lambda events: [*events[:5], {"cat": "cuda_profiler_range"}]), "profiler_metrics"),
                ('{"schema": "1.0.1", "nodes": [{"name": "aten::mm", "outputs": []}]}', "holds no profile"),
                ('{"traceEvents": [{"ph": "X", "name": "fusion.1", "ts": 1, "dur": 2}]}', "umprof trace")):
            with self.subTest(pattern):
                self.assertRegex(self.refusal(content), pattern)

    def test_a_kernel_without_a_time_is_not_taken_as_zero(self):
        run = self.load(TRACE.replace('"dur": 100.001,', ""))
        self.assertIn("no time", run["notes"][0])
        self.assertEqual(self.signals()["kernels"], "truncated")

    def test_a_call_without_a_time_is_said_to_be_left_out(self):
        run = self.load(TRACE.replace('"traceEvents": [', '"traceEvents": [{"ph": "X", "cat": "cpu_op", "name": "a"},'))
        self.assertIn("operators have no time in the trace (1)", " ".join(run["notes"]))


class Tables(logs.Case):
    def work(self):
        return {key: value for key, value in self.totals().items() if key[0] in ("kernel", "copy")}

    def test_operators_and_annotations_are_no_kernels(self):
        self.assertEqual(self.load(TABLE)["format"], "torch-table")
        self.assertEqual(self.work(), WORK)
        self.assertEqual(self.totals()["api", "cudaLaunchKernel"], (8, 1_800_000, None))
        self.assertEqual(self.signals()["kernels"], "collected")

    def test_an_annotation_whose_other_row_is_not_listed(self):
        self.load(re.sub(r"(?m)^ +forward +10.00%.*\n", "", TABLE))
        self.assertEqual(self.work(), WORK)

    def test_only_the_first_rows(self):
        lines = TABLE.splitlines(True)
        self.assertIn("only 60.0%", self.load("".join(lines[:7] + lines[-3:]))["notes"][0])
        self.assertEqual(self.signals()["kernels"], "truncated")

    def test_operators_stand_for_kernels_that_are_not_listed(self):
        lines = TABLE.splitlines(True)
        self.assertIn("lists no kernel", self.load("".join(lines[:6] + lines[-3:]))["notes"][0])
        self.assertEqual(self.work(), {("kernel", "aten::addmm"): (4, 6_000_000, None)})

    def test_shapes_and_operations_in_further_columns(self):
        text = TABLE.replace("# of Calls", "# of Calls  Input Shapes  Total MFLOPs")
        self.load(re.sub(r"(?m)(?<=\d)  $", "  [[8, 64], [], [1]]  --", text))
        self.assertEqual(self.work(), WORK)

    def test_a_table_without_a_gpu(self):
        self.assertIn("ProfilerActivity.CUDA", self.refusal("Name  Self CPU %  Self CPU  CPU total %\naten::mm  1.0%  2us  1.0%\n"))


class Recorded(logs.Case):
    """What PyTorch's profiler wrote on an H200."""
    FOLDER = logs.SAMPLES.parent / "h200"

    def test_operators_have_the_time_that_key_averages_gave(self):
        expected = {"aten::fill_": 4481, "aten::copy_": 9025, "aten::addmm": 16672, "aten::clamp_min": 6302, "aten::sum": 29950,
                    "aten::threshold_backward": 9025, "aten::mm": 15808, "aten::add_": 12255}
        self.load(self.FOLDER / "loader.json.gz")
        found = dict(self.sql("SELECT operation, sum(total_ns) FROM activity a JOIN site s ON s.id = a.site_id "
                              "WHERE kind IN ('kernel', 'copy', 'memset') GROUP BY 1"))
        self.assertEqual(set(found), set(expected))
        for name, ns in expected.items():
            self.assertAlmostEqual(found[name], ns, delta=ns / 100)

    def test_each_gives_its_cause_with_most_of_the_time(self):
        for name, cause in (("loader.json.gz", "host-bound"), ("loader.txt.gz", "host-bound"),
                            ("tiny.txt.gz", "launch-overhead"), ("copies.txt.gz", "copy-dominated")):
            with self.subTest(name):
                first = self.json("diagnose", self.FOLDER / name)["findings"][0]
                self.assertEqual(first["cause"], cause)
                self.assertRegex(first["summary"], r" [89]\d(\.\d)?% of the time")


if __name__ == "__main__":
    harness.main()
