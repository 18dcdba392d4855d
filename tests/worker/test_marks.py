"""The worker under the collector: its marks place every copy, fault and migration."""

import collections
import unittest

import harness
from worker_client import UNMANAGED, Worker, needs_managed

N = 1 << 20
ARRAY = 4 * N


def within(event, mark):
    return mark["start_ns"] <= event["start_ns"] < mark["end_ns"]


@harness.needs_standin
class Marks(unittest.TestCase):
    def trace(self, mode, run_pass="traced"):
        """Bytes or counts by (phase, kind, direction), for the second of two trials."""
        with Worker(traced=True) as worker:
            answer = worker.measure(mode, run_pass, n=N, min_trials=2, max_trials=2)
            worker.finish()
            events = [row for row in worker.spool("trace") if row["table"] == "event"]
        self.assertEqual(answer.point["status"], "ok")
        trial = 1 if run_pass == "traced" else 0
        arrays = answer.rows("event", kind="array", trial=trial)
        totals = collections.Counter()
        for mark in answer.rows("event", kind="phase", trial=trial):
            for event in events:
                kind = event["kind"]
                if not within(event, mark) or kind in ("api", "allocate", "free", "memset"):
                    continue
                key = (mark["phase"], kind, event.get("direction"))
                totals[key] += event["bytes"] if kind in ("copy", "migration") else 1
                if kind == "migration":
                    self.assertTrue(any(within(event, array) and
                                        0 <= event["address"] - array["address"] < array["bytes"]
                                        for array in arrays))
        return dict(totals)

    def test_copies_are_the_bytes_asked_for(self):
        for mode in UNMANAGED:
            totals = self.trace(mode)
            up, down = ("kernel", "kernel") if mode in ("overlap", "staged") else ("to-device", "to-host")
            self.assertGreaterEqual(totals.pop(("kernel", "kernel", None)), 1)
            self.assertEqual(totals, {} if mode == "zero-copy" else
                             {(up, "copy", "htod"): 2 * ARRAY, (down, "copy", "dtoh"): ARRAY})

    def test_the_counted_pass_shows_only_the_kernel(self):
        self.assertEqual(self.trace("pinned", "counted"), {("kernel", "kernel", None): 1})

    @needs_managed
    def test_on_demand_modes_migrate_inside_the_kernel(self):
        for mode in ("managed", "advise"):
            self.assertEqual(self.trace(mode), {
                ("prepare", "cpu-fault", None): 24,
                ("kernel", "kernel", None): 1,
                ("kernel", "gpu-fault", None): 12,
                ("kernel", "migration", "htod"): 2 * ARRAY,
                ("to-host", "cpu-fault", None): 12,
                ("to-host", "migration", "dtoh"): ARRAY})

    @needs_managed
    def test_prefetching_leaves_no_faults(self):
        self.assertEqual(self.trace("prefetch"), {
            ("prepare", "cpu-fault", None): 24,
            ("to-device", "migration", "htod"): 2 * ARRAY,
            ("kernel", "kernel", None): 1,
            ("to-host", "migration", "dtoh"): ARRAY})

    @needs_managed
    def test_a_first_touch_on_the_gpu_uploads_nothing(self):
        self.assertEqual(self.trace("device-init"), {
            ("to-device", "kernel", None): 1,
            ("to-device", "gpu-fault", None): 12,
            ("kernel", "kernel", None): 1,
            ("to-host", "cpu-fault", None): 12,
            ("to-host", "migration", "dtoh"): ARRAY})


if __name__ == "__main__":
    harness.main()
