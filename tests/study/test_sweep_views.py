"""How the tables and the report show a sweep of a user's kernels. All times are made up."""

import sys

import harness

sys.path.insert(0, str(harness.SOURCE / "tests" / "reports"))
import synthetic

ADD = "void at::native::elementwise_kernel<4, at::native::AddFunctor<float>, std::array<char*, 2ul> >(int, float*)"
MUL = ADD.replace("Add", "Mul")
UNKNOWN = dict.fromkeys(("type", "mode", "kernel_bytes", "footprint_bytes", "operations", "total_ns",
                         "total_low_ns", "total_high_ns", "to_device_ns", "to_host_ns"))


class Sweep(harness.Case):
    def setUp(self) -> None:
        super().setUp()
        with synthetic.Database(self.db) as db:
            run = db.run(title="app")
            db.insert("property", run_id=run, name="role", value="sweep")

            def shape(kernel: str, grid: int, block: int, ns: float, **more) -> None:
                db.point(ns, noise=0, **{**UNKNOWN, "workload": kernel, "grid_x": grid, "block_x": block, **more})
            shape(ADD, 4, 128, 800_000, grid_rule="own")
            for block in 256, 128:
                for grid in 320, 1, 40:
                    shape(ADD, grid, block, 409_600_000 / block / grid)
            db.request(**UNKNOWN, workload=ADD, block_x=48, status="wrong", reason="3 values differ")
            db.request(**UNKNOWN, workload=ADD, grid_x=9999, status="skipped", reason="not safe")
            for side, ns, rule in (8, 30_000, "own"), (16, 15_000, None), (32, 20_000, None):
                shape(MUL, 64 // side, side, ns, block_y=side, grid_y=64 // side, grid_rule=rule)
            db.request(**UNKNOWN, workload="ncclKernel", status="skipped", reason="it waits for other ranks")
        self.sql("UPDATE point SET n = NULL")

    def test_each_kernel_has_a_table_in_the_order_of_its_launches(self) -> None:
        text = self.umprof("show").stdout
        self.assertLessEqual(max(map(len, text.splitlines())), 100)
        add, mul = text.split("AddFunctor")[1].split("MulFunctor")[:2]
        self.assertRegex(add, r"(?s)WRONG RESULT: 3 values.*128 +1 +3\.20* ms.*4 +own +800 us.* 4\.00x +1\.00x"
                              r".*256 +1 .*320 +5\.00 us .*\* +8\.00x +160x")
        self.assertIn("Skipped 1 shape (<<<9999,256>>>): not safe", add)
        self.assertIn("Fastest kernel: <<<4x4,16x16>>>, 15.0 us", mul)
        self.assertIn("Not swept: it waits for other ranks", text)
        self.assertNotRegex(text, "End-to-end|untraced|GB/s +Peak")

    def test_kernels_are_not_ranked_against_each_other(self) -> None:
        self.assertEqual([best["time_ns"] for best in self.json("show")["runs"][0]["best"]], [5_000, 15_000])

    def test_the_report_has_a_line_for_each_block_and_a_map_of_2d_blocks(self) -> None:
        self.umprof("report", "-o", "r.html")
        page = (self.dir / "r.html").read_text()
        chart = page.split("Kernel time against blocks", 1)[1].split("</figure>")[0]
        for part in "block=128", "block=256", "own launch", "40 SMs":
            self.assertIn(part, chart)
        self.assertIn("Kernel time against block size", page)
        self.assertIn("Kernel time by block shape", page)
        self.assertNotIn("End-to-end time", page)

    def test_the_report_names_a_sweep_and_its_trace(self) -> None:
        with synthetic.Database(self.db) as db:
            trace = db.run("trace", title="app")
            db.insert("property", run_id=trace, name="role", value="trace")
        self.sql("UPDATE run SET status = 'partial' WHERE id = 1")
        self.umprof("report", trace, 1, "-o", "r.md")
        page = (self.dir / "r.md").read_text()
        for part in "# Sweep of app", "## Charts: the sweep", "(the sweep): it stopped before it had tried every":
            self.assertIn(part, page)


if __name__ == "__main__":
    harness.main()
