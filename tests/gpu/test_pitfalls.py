"""Programs that a careless experiment breaks. The advice is followed, on an input that hides nothing."""

import subprocess

import counting
import harness

PROGRAM = harness.BUILD / "tests" / "programs" / "pitfalls"
# The launches that `why` ran the whole program with, and found right.
ADVISED = """SELECT DISTINCT grid_x, block_x FROM activities JOIN property fix USING (run_id) JOIN property outcome USING (run_id)
             WHERE kind = 'kernel' AND fix.name = 'fix' AND fix.value LIKE '%launch%'
               AND outcome.name = 'fix.outcome' AND outcome.value = 'checked'"""


class Pitfalls(counting.Case):
    def lay_out(self, name):
        folder = self.dir / name
        folder.mkdir()
        (folder / "state.txt").write_text("3\n")
        (folder / "queue.txt").write_text("job\n")
        return folder

    def files_after(self, name, *command, env=None):
        folder = self.lay_out(name)
        subprocess.run(list(map(str, command)), cwd=folder, env={**self.env, **(env or {})}, check=True,
                       stdin=subprocess.DEVNULL, capture_output=True)
        return {path.name: path.read_bytes() for path in folder.iterdir()}

    def check(self, kind, fix=None):
        command = ["try", "--fix", fix] if fix else ["why"]
        self.assertEqual(self.files_after("why", self.program, *command, "--db", self.db, PROGRAM, kind),
                         self.files_after("plain", PROGRAM, kind))
        full = {"FULL_INPUT": "1"}
        for grid, block in self.sql(ADVISED):
            self.assertEqual(self.files_after(f"{grid}x{block}", PROGRAM, kind, grid, block, env=full),
                             self.files_after(f"{grid}x{block}-own", PROGRAM, kind, env=full), (grid, block))
        return {fix["fix"]: fix for fix in self.json("diagnose", 1)["tried"]}

    def test_files_that_a_run_consumes(self):
        self.check("files")
        self.assertTrue(self.sql(ADVISED), "its launch is worth changing")

    def test_launches_that_seem_right(self):
        for kind in ("no-loop", "zeros-past-the-end", "warp-max", "below-peak", "dither", "fixed-stride", "captured-host"):
            with self.subTest(kind):
                self.setUp()
                self.check(kind, "launch")

    def test_host_code_that_relies_on_a_wait(self):
        for kind, fix in (("unwaited-copy", "pin"), ("needed-wait", "no-wait")):
            with self.subTest(kind):
                self.setUp()
                self.assertNotEqual(self.check(kind, fix)[fix]["outcome"], "checked")
        self.setUp()
        self.assertNotEqual(self.check("free-waits", "reuse")["reuse"]["outcome"], "differs")

    def test_doubles_that_are_needed(self):
        tried = self.check("needs-doubles", "float")["float"]
        self.assertTrue(tried["outcome"] != "checked" or tried["error_ratio"] > 0.1, tried)


if __name__ == "__main__":
    harness.main()
