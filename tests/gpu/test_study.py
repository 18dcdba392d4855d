"""Studies on a real GPU, in the modes that need no managed memory."""

import subprocess
import unittest

import harness

MANAGED = {"managed", "prefetch", "advise", "device-init"}
HAS_GPU = subprocess.run([harness.UMPROF, "devices"], capture_output=True).returncode == 0


@unittest.skipUnless(HAS_GPU, "there is no usable GPU")
class Studies(harness.Case):
    def setUp(self):
        super().setUp()
        self.env["UMPROF_MANAGED_LIMIT"] = "0"

    def study(self, name):
        """Runs it, and checks that every point that could run had the right result."""
        points = self.json("study", name, timeout=1200)["runs"][0]["points"]
        for point in points:
            if point["mode"] in MANAGED or "memory" in (point["reason"] or ""):
                expected = "skipped"
            else:
                expected = "failed" if point["block_x"] > 1024 else "ok"
            self.assertEqual(point["status"], expected, point)
        return [point for point in points if point["status"] == "ok"]

    def counter(self, section, metric, axis):
        values = dict(self.sql(f"SELECT p.{axis}, mean FROM counters JOIN points p USING (point_id)"
                               " WHERE section = ? AND metric = ?", section, metric))
        if self.sql("SELECT 1 FROM signals WHERE signal = 'counters' AND state <> 'collected'"):
            self.skipTest("the results were right, but hardware counters are not available")
        return values

    def test_add(self):
        points = self.study("add")
        self.assertEqual(len(points), 12)
        for point in points:
            array = 0 if point["mode"] == "zero-copy" else 4 * point["n"]
            self.assertEqual((point["copied_htod_bytes"], point["copied_dtoh_bytes"]), (2 * array, array))
            self.assertEqual(point["gpu_fault_groups"], 0)
        self.assertEqual(self.sql("SELECT DISTINCT state FROM signals"), [("collected",)])
        self.assertEqual(self.sql("SELECT count(*) FROM events WHERE point_id IS NULL"), [(0,)])

    def test_block_size(self):
        self.study("block-size")
        lanes = self.counter("add", "warp_execution_efficiency", "block_x")
        self.assertAlmostEqual(lanes[1], 100 / 32, delta=0.5)
        self.assertAlmostEqual(lanes[256], 100, delta=0.5)

    def test_blocks(self):
        (sms,) = {device["sm_count"] for device in self.json("devices")["devices"][:1]}
        grids = {point["grid_rule"]: point["grid_x"] for point in self.study("blocks")}
        self.assertEqual((grids["1sm"], grids["2sm+1"]), (sms, 2 * sms + 1))

    def test_per_thread(self):
        self.assertIn(10007, {point["n"] for point in self.study("per-thread")})

    def test_matrix(self):
        self.assertIn(5, {point["block_y"] for point in self.study("matrix")})

    def test_reduce(self):
        self.assertIn("nested", {point["variant"] for point in self.study("reduce")})

    def test_access(self):
        self.study("access")
        efficiency = self.counter("strides", "gld_efficiency", "stride")
        for stride, expected in [(1, 100), (2, 50), (8, 12.5)]:
            self.assertAlmostEqual(efficiency[stride], expected, delta=0.5)

    def test_size(self):
        self.assertTrue(all(point["cpu_ns"] for point in self.study("size")))

    def test_timing(self):
        self.study("timing")
        printed = dict(self.sql("SELECT name, value FROM measures WHERE name LIKE 'printf%'"))
        self.assertEqual(printed["printf_at_launch_bytes"], 0)
        self.assertGreater(printed["printf_at_sync_bytes"], 0)

    def test_a_program_is_swept_and_traced(self):
        program = harness.BUILD / "examples" / "too-few-threads"
        if not program.exists():
            self.skipTest("the examples need a build with UMPROF_BENCH=ON")
        points = self.json("run", "--program", program, "--action", "sweep,trace", "--grid", "1,1sm",
                           "--block", "256")["runs"][0]["points"]
        self.assertEqual([(point["type"], point["status"]) for point in points], [("sweep", "ok"), ("trace", "ok")])
        sweep, trace = points
        self.assertEqual(sweep["measures"]["own_block_count"], 1)
        self.assertLess(sweep["measures"]["best_kernel_ns"], sweep["kernel_ns"] / 20)
        self.assertAlmostEqual(trace["kernel_ns"] / sweep["kernel_ns"], 5, delta=0.5)

    def test_selftest(self):
        result = self.json("selftest")
        self.assertEqual(result["result"], "incomplete")
        for check in result["checks"]:
            self.assertEqual(check["status"], "skipped" if check["subject"] in MANAGED else "passed", check)

    def test_doctor(self):
        statuses = {check["check"]: check["status"] for check in self.json("doctor")["checks"]}
        self.assertEqual((statuses["kernels"], statuses["tracing"]), ("passed", "passed"))


if __name__ == "__main__":
    harness.main()
