"""Studies that are resumed after their file has changed, or that meet several GPU models."""

import re

import harness
from standin_case import StandinCase

STUDY = "n = 16K\nmax-trials = 4\nblock = 32\n"
SLOW = {"STANDIN_MODEL": "slow", "STANDIN_SLOWDOWN": "300", "STANDIN_NODE": "1"}
FAST = {"STANDIN_MODEL": "fast"}


@harness.needs_standin
class Resuming(StandinCase):
    def study(self, lines: str, *flags: str, **options) -> str:
        (self.dir / "s.ini").write_text(STUDY + lines)
        return " ".join(self.umprof("study", "s.ini", *flags, **options).stderr.split())

    def interrupt(self, kept: int) -> None:
        """Leaves what a study leaves when it is killed in its timed pass."""
        for table in "sample", "measure":
            self.sql(f"DELETE FROM {table} WHERE point_id IN (SELECT id FROM point WHERE position >= ?)", kept)
        self.sql("DELETE FROM point WHERE position >= ?", kept)
        self.sql("UPDATE run SET status = 'interrupted'")

    def points(self, run: int) -> dict:
        return {row[0]: row[1:] for row in self.sql(
            "SELECT grid_rule, kernel_ns, copied_htod_bytes, (SELECT count(*) FROM sample WHERE point_id = point.id),"
            " (SELECT count(*) FROM event JOIN activity a ON a.id = activity_id WHERE point_id = point.id)"
            " FROM point WHERE run_id = ? ORDER BY position", run)}

    def test_points_that_still_apply_are_not_measured_again(self) -> None:
        self.study("grid = 2, 4, 8, 16", "--label", "monday")
        self.interrupt(3)
        before = self.points(1)
        said = self.study("grid = 1, 2, 8, 16, 32\ntimeout = 5min", "--resume", env={"STANDIN_SEED": "2"})
        self.assertIn("interrupted run 1. 2 of that run's 3 points still apply and were copied to run 2; 3 more", said)
        after = self.points(2)
        self.assertEqual(list(after), ["1", "2", "8", "16", "32"])
        self.assertEqual([after["2"], after["8"]], [before["2"], before["8"]])
        self.assertEqual(self.points(1), before)
        self.assertEqual(self.sql("SELECT status, label FROM run WHERE id = 2"), [("complete", "monday")])
        self.assertIn("run 2 had 5 of these points", self.study("grid = 1, 2, 8, 16, 32\ntimeout = 5min", "--resume"))

    def test_points_with_other_settings_do_not_apply(self) -> None:
        for change in "seed = 2", "precision = 5%", "trace = off", "cpu = on":
            with self.subTest(change):
                self.db.unlink(missing_ok=True)
                self.study("grid = 1, 2")
                said = self.study(f"grid = 1, 2, 4\n{change}", "--resume")
                self.assertIn("since run 1, and none of that run's 2 points", said)

    def test_another_label_or_batch_is_another_measurement(self) -> None:
        for flag in "--label", "--batch":
            self.db.unlink(missing_ok=True)
            self.study("grid = 1, 2", flag, "one")
            self.assertIn("2 of that run's 2", self.study("grid = 1..3", flag, "one", "--resume"))
            self.assertIn("no point of this study", self.study("grid = 1..4", flag, "two", "--resume"))

    def assert_series_stay_apart(self) -> None:
        models = dict(self.sql("SELECT key, d.name FROM point JOIN device d ON d.id = device_id"))
        self.assertEqual(len(set(models.values())), 2)
        text = self.umprof("show", "last").stdout
        self.assertIn("different GPU models", " ".join(text.split()))
        table = text.split("Times are")[0]
        speedups = [float(ratio) for ratio in re.findall(r" ([\d.]+)x(?:  |$)", table, re.MULTILINE)]
        self.assertEqual(len(speedups), len(models) - 2)
        self.assertGreaterEqual(min(speedups), 0.97)
        self.assertIn("Fastest kernel on Stand-in slow", text)
        best = self.json("show", "last")["runs"][0]["best"]
        self.assertEqual(sorted(models[contest["point"]] for contest in best), sorted(set(models.values())))
        for contest in best:
            self.assertLessEqual({models[tie] for tie in contest["ties"]}, {models[contest["point"]]})
        self.umprof("report", "last", "-o", "r.html")
        chart = (self.dir / "r.html").read_text().split("Kernel time against blocks", 1)[1].split("</figure>")[0]
        for model in set(models.values()):
            self.assertIn(f"on {model}", chart)
        self.assert_comparisons_stay_within_a_model()

    def assert_comparisons_stay_within_a_model(self) -> None:
        mixed = self.values("SELECT max(id) FROM run")[0]
        self.study("grid = 1..128:x2", "--label", "fast", env=FAST)
        models = dict(self.sql("SELECT point_id, gpu FROM points"))
        for runs in [mixed, "--by", "grid"], ["fast", mixed], [mixed, "fast"]:
            comparisons = self.json("compare", *runs)["comparisons"]
            pairs = [match["point_id"] for each in comparisons for match in each["matches"]]
            self.assertEqual({models[pair["a"]] == models[pair["b"]] for pair in pairs}, {True})
            reasons = [left["reason"] for each in comparisons for left in each["unmatched"]]
            self.assertEqual({"Stand-in slow" in why and "Stand-in fast" in why for why in reasons}, {True})
        done = self.umprof("compare", "fast", mixed, "--fail-if-slower", "5%")
        self.assertIn("4 of A's points were not judged", done.stderr)
        self.assertIn("The GPU models differ", done.stdout)
        self.umprof("delete", "fast")

    def test_shards_on_different_models_are_a_series_each(self) -> None:
        for shard, env in (1, FAST), (2, SLOW):
            self.study("grid = 1..128:x2", "--shard", f"{shard}/2", "--db", f"{shard}.db", env=env)
        self.assertNotIn("GPU models", self.umprof("merge", "1.db").stdout)
        self.assertIn("2 different GPU models", self.umprof("merge", "2.db").stdout)
        self.assert_series_stay_apart()

    def test_a_study_resumed_on_another_model_is_a_series_each(self) -> None:
        self.study("grid = 1..128:x2", env=FAST)
        self.interrupt(4)
        self.sql("UPDATE point SET traced_trials = NULL, traced_kernel_ns = NULL")
        self.study("grid = 1..128:x2", "--resume", env=SLOW)
        self.assert_series_stay_apart()
        self.assertEqual(self.sql("SELECT DISTINCT traced_trials, traced_kernel_ns FROM point WHERE position < 4"),
                         [(0, None)])

    def test_a_search_is_not_resumed_on_another_model(self) -> None:
        self.study("grid = 1..4", "--tune", env=FAST)
        self.interrupt(2)
        self.assertIn("another GPU model", self.study("grid = 1..4", "--tune", "--resume", env=SLOW, status=2))


if __name__ == "__main__":
    harness.main()
