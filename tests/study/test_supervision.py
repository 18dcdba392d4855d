"""Failing points, signals, --resume, shards and several GPUs, on the stand-in."""

import pathlib
import os
import signal
import sqlite3
import subprocess
import time

import harness
from standin_case import QUICK, StandinCase

SWEEP = ["--mode", "explicit,pinned", "--block", "32,64,128", *QUICK]
CULPRIT = "mode=pinned block_x=64"


def is_running(pid):
    try:
        return pathlib.Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()[0] != "Z"
    except OSError:
        return False


def children_of(pid):
    found = []
    for path in pathlib.Path("/proc").glob("[0-9]*/stat"):
        try:
            if int(path.read_text().rsplit(")", 1)[1].split()[1]) == pid:
                found.append(int(path.parent.name))
        except OSError:
            pass
    return found


@harness.needs_standin
class Failures(StandinCase):
    def test_a_bad_point_does_not_end_the_study(self):
        for variable, status, reason in [("CRASH", "failed", "signal"), ("HANG", "timeout", "--timeout"),
                                         ("WRONG", "wrong", ""), ("ILLEGAL", "failed", "illegal")]:
            with self.subTest(variable):
                self.db.unlink(missing_ok=True)
                done = self.umprof("run", *SWEEP, "--timeout", "2s", status=1, env={f"STANDIN_{variable}_AT": CULPRIT})
                (bad,) = self.sql("SELECT status, mode, block_x, kernel_ns, reason FROM points WHERE status <> 'ok'")
                self.assertEqual(bad[:4], (status, "pinned", 64, None))
                self.assertIn(reason, bad[4].lower())
                self.assertIn("1 of 6 points", done.stderr)
                self.assertEqual(self.values("SELECT count(*) FROM points WHERE copied_htod_bytes = 131072"), [5])
                self.assertEqual(self.values("SELECT status FROM runs"), ["complete"])

    def test_a_crash_under_the_profiler_costs_only_that_points_trace(self):
        done = self.umprof("run", *SWEEP, env={"STANDIN_CRASH_AT": CULPRIT + " pass=traced"})
        self.assertIn("The traced pass of", done.stdout)
        self.assertEqual(self.sql("SELECT mode, block_x, status, traced_trials FROM points"
                                  " WHERE copied_htod_bytes IS NOT 131072"), [("pinned", 64, "ok", 0)])

    def test_a_result_that_is_wrong_only_later_loses_its_time(self):
        done = self.umprof("run", *SWEEP, status=1, env={"STANDIN_WRONG_AT": CULPRIT + " pass=traced"})
        self.assertIn("WRONG RESULT: in the traced pass", done.stdout)
        self.assertEqual(self.sql("SELECT kernel_ns, total_ns, (SELECT count(*) FROM samples s WHERE s.point_id = p.point_id)"
                                  " FROM points p WHERE status = 'wrong'"), [(None, None, 0)])

    def test_a_profiler_that_always_crashes_is_given_up(self):
        done = self.umprof("run", *SWEEP, env={"STANDIN_CRASH_AT": "pass=traced"})
        self.assertIn("given up after 3 failures", done.stdout)
        self.assertEqual(self.sql("SELECT DISTINCT status, traced_trials FROM points"), [("ok", 0)])

    def test_too_many_threads_is_a_failed_launch_and_never_a_time(self):
        self.assertRegex(self.umprof("run", "--block", "1024,1025", *QUICK).stdout, r"1025 .*failed: a block of 1025")
        self.assertEqual(self.sql("SELECT status, kernel_ns FROM points WHERE block_x = 1025"), [("failed", None)])
        self.assertIn("limit of 1024", self.umprof("run", "--block", "1025", *QUICK, status=2).stderr)

    def test_a_size_beyond_memory(self):
        self.assertIn("device memory", self.umprof("run", "--n", "64G", status=2).stderr)
        self.assertEqual([p["status"] for p in self.run_points("--n", "1K,64G")], ["ok", "skipped"])

    def test_no_driver_and_no_such_gpu(self):
        self.assertIn("driver", self.umprof("study", status=3, env={"STANDIN_DRIVER": "0"}).stderr)
        self.assertIn("no GPU 1", self.umprof("study", "--device", "1", status=3).stderr)
        self.assertFalse(self.db.exists())

    def test_a_newer_database_is_refused(self):
        self.umprof("run", *QUICK)
        self.sql("PRAGMA user_version = 999")
        self.assertIn("newer", self.umprof("run", *QUICK, status=2).stderr)


@harness.needs_standin
class Interruptions(StandinCase):
    def stored(self):
        try:
            return self.values("SELECT count(*) FROM points")[0] if self.db.exists() else 0
        except sqlite3.OperationalError:
            return 0

    def wait_until(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.02)

    def order(self, *args):
        """The order in which points are measured, as (mode, block) pairs."""
        other = self.dir / "order.db"
        other.unlink(missing_ok=True)
        self.umprof("run", *SWEEP, *args, "--db", other)
        return self.sql("SELECT mode, block_x FROM points ORDER BY point_id", db=other)

    def stop(self, number, hang_at, stored, worker_first=False):
        """Stops a study while its worker hangs. Returns its exit status and its messages."""
        scratch = self.dir / "scratch"
        scratch.mkdir(exist_ok=True)
        with subprocess.Popen([self.program, "run", *SWEEP], cwd=self.dir, stdout=subprocess.DEVNULL,
                              stderr=subprocess.PIPE, text=True,
                              preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
                              env={**self.env, "STANDIN_HANG_AT": hang_at, "TMPDIR": str(scratch)}) as study:
            self.addCleanup(study.kill)
            self.wait_until(lambda: self.stored() == stored)
            if "traced" in hang_at:
                self.wait_until(lambda: list(scratch.glob("*/trace-*")))
            (worker,) = children_of(study.pid)
            os.kill(worker if worker_first else study.pid, number)
            messages = study.communicate(timeout=60)[1]
        self.wait_until(lambda: not is_running(worker))
        if number != signal.SIGKILL:
            self.assertEqual(list(scratch.iterdir()), [])
        return study.returncode, messages

    def assert_resumes(self, *command):
        before = self.sql("SELECT point_id, mode, block_x, kernel_ns FROM points")
        self.umprof(*command, env={"STANDIN_SLOWDOWN": "50"})
        after = self.sql("SELECT point_id, mode, block_x, kernel_ns FROM points WHERE traced_trials > 0")
        self.assertEqual(len(after), 6)
        self.assertLessEqual(set(before), set(after))
        self.assertEqual(self.values("SELECT status FROM runs"), ["complete"])

    def test_the_order_is_seeded_and_interleaved(self):
        self.assertEqual(self.order(), self.order())
        blocks = [block for _, block in self.order()]
        self.assertEqual(blocks[0::2], blocks[1::2])
        self.assertNotEqual(self.order(), self.order("--seed", "2"))

    def test_signals_keep_finished_points_and_resume_repeats_none(self):
        hang_at = "mode={} block_x={}".format(*self.order()[3])
        for number, worker_first in [(signal.SIGINT, False), (signal.SIGTERM, False), (signal.SIGTERM, True),
                                     (signal.SIGKILL, False)]:
            with self.subTest(number=number, worker_first=worker_first):
                self.db.unlink(missing_ok=True)
                status, messages = self.stop(number, hang_at, 3, worker_first)
                if number != signal.SIGKILL:
                    self.assertEqual(status, 1)
                    self.assertRegex(messages, "keeps 3 of 6 points. To finish it: umprof run .* --resume")
                    self.assertEqual(self.values("SELECT status FROM runs"), ["interrupted"])
                self.assertEqual(self.values("SELECT status FROM points"), ["ok"] * 3)
                self.assert_resumes("run", *SWEEP, "--resume")

    def test_resume_alone_finishes_the_traced_pass_of_the_last_study(self):
        self.stop(signal.SIGINT, "pass=traced", 6)
        self.assertEqual(self.values("SELECT DISTINCT traced_trials FROM points"), [None])
        self.assert_resumes("study", "--resume")
        self.assertIn("no interrupted study", self.umprof("study", "--resume", status=2).stderr)


@harness.needs_standin
class Shards(StandinCase):
    def test_shards_share_a_uuid_and_a_batch_gives_another(self):
        uuids = []
        for name, args in [("a", ["1/2"]), ("b", ["2/2"]), ("c", ["2/2", "--batch", "tuesday"])]:
            (run,) = self.json("run", *SWEEP, "--db", name, "--resume", "--shard", *args)["runs"]
            self.assertEqual((run["status"], run["planned_points"]), ("partial", 6))
            uuids.append(run["uuid"])
        self.assertEqual(uuids[0], uuids[1])
        self.assertNotEqual(uuids[0], uuids[2])

    def test_shards_in_one_database_complete_one_run(self):
        for shard in ("1/4", "2/4", "3/4", "4/4"):
            self.umprof("run", *SWEEP, "--shard", shard)
        self.assertEqual(self.sql("SELECT status, (SELECT count(*) FROM points) FROM runs"), [("complete", 6)])
        self.assertIn("--resume", self.umprof("run", *SWEEP, "--shard", "1/4", status=2).stderr)
        events = self.values("SELECT count(*) FROM events")
        self.assertIn("0 more", self.umprof("run", *SWEEP, "--shard", "1/4", "--resume").stderr)
        self.assertEqual(self.values("SELECT count(*) FROM events"), events)

    def test_replicas_and_jobs_are_recorded_as_text(self):
        names = ["node 1", "$(x) '| <b>"]
        for task, name in enumerate(names):
            done = self.umprof("run", *QUICK, "--replica", name, "--label", "a 'b'",
                               env={"SLURM_ARRAY_JOB_ID": "81", "SLURM_ARRAY_TASK_ID": str(task), "SLURM_JOB_ID": "90"})
        self.assertIn(names[1], done.stdout)
        self.assertEqual(self.sql("SELECT replica, job FROM points ORDER BY job"), [(names[0], "81_0"), (names[1], "81_1")])
        self.assertEqual(self.sql("SELECT job, label FROM runs"), [("81", "a 'b'")])

    def test_all_devices_share_the_points_by_comparison(self):
        self.umprof("run", *SWEEP, "--devices", "all", env={"STANDIN_GPUS": "4", "CUDA_VISIBLE_DEVICES": "1,2,3"})
        self.assertEqual(self.sql("SELECT count(*), count(DISTINCT block_x), sum(copied_htod_bytes) FROM points"
                                  " GROUP BY gpu_uuid"), [(2, 1, 262144)] * 3)

    def test_one_device(self):
        self.umprof("run", *QUICK, "--device", "1", env={"STANDIN_GPUS": "2"})
        self.assertEqual(self.values("SELECT ordinal FROM devices"), [1])


if __name__ == "__main__":
    harness.main()
