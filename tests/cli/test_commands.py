"""The dispatcher, RUNs, and the commands that manage the database."""

import re
import shutil
import subprocess

import harness

LOG = """==1== Profiling result:
            Type  Time(%)      Time     Calls       Avg       Min       Max  Name
 GPU activities:   75.00%  3.0000ms         1  3.0000ms  3.0000ms  3.0000ms  {}(int)
                   25.00%  1.0000ms         2  500.00us  400.00us  600.00us  small(int)
"""


class Help(harness.Case):
    def commands(self):
        listing = self.umprof("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
        return re.findall(r"^  (\w+)", listing, re.M)

    def test_help_manual_and_completion_agree(self):
        manual = self.umprof("help", "--man").stdout.replace("\\-", "-")
        completion = self.umprof("help", "--bash-completion").stdout
        self.assertIn("selftest", self.commands())
        for command in self.commands():
            text = self.umprof(command, "--help").stdout
            self.assertIn("Examples:", text)
            options = re.findall(r"^  (?:-\w, )?(--[\w-]+)", text, re.M)
            offered = subprocess.run(
                ["bash", "-c", completion + f'COMP_WORDS=(umprof {command} --); COMP_CWORD=2; _umprof; echo "${{COMPREPLY[@]}}"'],
                capture_output=True, text=True, check=True).stdout.split()
            self.assertEqual(sorted(offered), sorted(options), command)
            self.assertEqual(len(set(options)), len(options), command)
            self.assertIn(f"umprof {command} ", manual)
            for option in options:
                self.assertIn(option, manual)
        self.assertEqual(list(self.dir.iterdir()), [])

    def test_slips_get_a_suggestion(self):
        for args, hint in ((["lsit"], "'list'"), (["list", "--fromat", "csv"], "--format"),
                           (["./a.out"], "umprof trace ./a.out"), (["list", "--db"], "needs a value"),
                           (["list", "--format", "xml"], "text, json, csv or md"), ([], "Commands:")):
            self.assertIn(hint, self.umprof(*args, status=2).stderr)

    def test_output_that_cannot_be_written_is_a_failure(self):
        with open("/dev/full", "w") as full:
            done = subprocess.run([self.program, "--help"], stdout=full, stderr=subprocess.PIPE, text=True)
        self.assertEqual(done.returncode, 1)
        self.assertIn("cannot write the output", done.stderr)


class Runs(harness.Case):
    def setUp(self):
        super().setUp()
        for name in ("one", "two", "three"):
            (self.dir / f"{name}.txt").write_text(LOG.format(name))
            self.umprof("import", f"{name}.txt")

    def top_kernels(self, *references):
        return [run["kernels"][0]["name"] for run in self.json("show", *references)["runs"]]

    def test_a_job_includes_its_steps_and_tasks(self):
        for jobs, reference, expected in ((("4711.10", "4711.2", "47110.0"), "job:4711", ["two(int)", "one(int)"]),
                                          (("4711.1", "4711.10", "4711"), "job:4711.1", ["one(int)"]),
                                          (("4711_3.0", "471", "4711"), "job:4711", ["three(int)", "one(int)"])):
            for run, job in enumerate(jobs, 1):
                self.sql("UPDATE run SET job = ? WHERE id = ?", job, run)
            self.assertEqual(self.top_kernels(reference), expected)
        for reference in ("job:47", "job:", "job:%", "job"):
            self.umprof("show", reference, status=2)

    def test_every_way_to_name_a_run(self):
        label = "it's <b>\"中文\"</b>; DROP TABLE run"
        self.umprof("label", "2", label)
        uuid = self.json("list")["runs"][0]["uuid"]
        self.assertEqual(self.top_kernels("last", label, uuid[:10].upper(), "2", "three.txt"),
                         ["three(int)", "two(int)", "one(int)", "two(int)", "three(int)"])
        self.assertEqual(self.top_kernels(), ["three(int)"])
        self.assertEqual(len(self.top_kernels("umprof.db")), 3)
        self.assertIn("umprof list", self.umprof("show", "9", status=2).stderr)
        self.assertIn("no file absent.txt", self.umprof("show", "absent.txt", status=2).stderr)

    def test_show_has_the_promised_fields(self):
        run = self.json("show", "1")["runs"][0]
        self.assertEqual([(k["name"], k["calls"], k["total_ns"]) for k in run["kernels"]],
                         [("one(int)", 1, 3000000), ("small(int)", 2, 1000000)])
        for field in ("htod_bytes", "dtoh_bytes", "gpu_fault_groups", "gpu_fault_ns", "cpu_faults"):
            self.assertIsNone(run["unified"][field])

    def test_labels_that_would_mislead_are_refused(self):
        for label in ("last", "12", "job:1"):
            self.assertIn("cannot be a label", self.umprof("label", "1", label, status=2).stderr)
        self.umprof("label", "1", "x")
        self.umprof("label", "x", "")
        self.assertEqual(self.sql("SELECT count(label) FROM runs"), [(0,)])

    def test_delete_is_all_or_nothing_and_ids_are_not_reused(self):
        self.assertIn("Nothing was deleted", self.umprof("delete", "1", "9", status=2).stderr)
        self.umprof("delete", "3", "last", "1")
        self.umprof("import", "three.txt")
        self.assertEqual(self.sql("SELECT DISTINCT run_id FROM activities"), [(2,), (4,)])

    def test_the_database_comes_from_the_flag_then_the_environment(self):
        shutil.move(self.db, self.dir / "file:other.db")
        self.assertEqual(self.json("list"), {"runs": []})
        self.assertEqual(len(self.json("list", env={"UMPROF_DB": "file:other.db"})["runs"]), 3)
        self.assertEqual(len(self.json("list", "--db=file:other.db", env={"UMPROF_DB": "none"})["runs"]), 3)
        self.assertFalse(self.db.exists())

    def refused(self, message, commands=(["list"], ["label", "1", "x"], ["import", "one.txt"])):
        before = self.db.read_bytes()
        for command in commands:
            self.assertIn(message, self.umprof(*command, status=2).stderr)
        self.assertEqual(self.db.read_bytes(), before)

    def test_a_newer_database_is_left_alone(self):
        self.sql("PRAGMA user_version = 99")
        self.refused("newer umprof")

    def test_a_foreign_database_is_left_alone(self):
        self.db.unlink()
        self.sql("CREATE TABLE recipes (name)")
        self.refused("another program's database")
        self.db.write_text("no database at all\n" * 20)
        self.refused("not a database")

    def test_a_read_only_database_can_be_read(self):
        self.db.chmod(0o444)
        self.assertEqual(self.top_kernels("1"), ["one(int)"])
        self.refused("read-only", (["delete", "1"], ["import", "one.txt"]))


if __name__ == "__main__":
    harness.main()
