"""The manual's `sh` blocks run, its other commands exist, and its links lead somewhere."""

import re
import shutil
import subprocess

import harness

PAGES = [harness.SOURCE / "README.md", *sorted((harness.SOURCE / "docs").glob("*.md"))]
LOG = """==1== Profiling application: ./add
==1== Profiling result:
            Type  Time(%)      Time     Calls       Avg       Min       Max  Name
 GPU activities:  100.00%  {0}ms         1  {0}ms  {0}ms  {0}ms  add(int, float*, float*)

==1== Unified Memory profiling result:
Device "Tesla T4 (0)"
   Count  Avg Size  Min Size  Max Size  Total Size  Total Time  Name
      96  170.67KB  4.0000KB  0.9961MB  16.00000MB  2.000000ms  Host To Device
      24         -         -         -           -  6.000000ms  Gpu page fault groups
Total CPU Page faults: 48
"""


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


class Manual(harness.Case):
    def lay_out(self, folder):
        """What the examples take for granted: a study as run 1, and two logs as runs 2 and 3."""
        folder.mkdir()
        for name, time in (("before.txt", "7.1000"), ("after.txt", "7.0000"), ("nvprof.log", "6.9000")):
            (folder / name).write_text(LOG.format(time))
        shutil.copyfile(harness.SOURCE / "recordings" / "add.db", folder / "umprof.db")
        self.umprof("import", folder / "before.txt", folder / "after.txt", "--db", folder / "umprof.db")
        self.sql("UPDATE run SET job = '4711.0', rank = id - 2 WHERE id > 1", db=folder / "umprof.db")
        (folder / "recordings").symlink_to(harness.SOURCE / "recordings")

    def test_commands_that_need_no_gpu_run(self):
        env = {**self.env, "PATH": f"{harness.UMPROF.parent}:{self.env['PATH']}"}
        scripts = [(page, script) for page in PAGES for script in blocks(page, "sh")]
        self.assertGreater(len(scripts), 5)
        for number, (page, script) in enumerate(scripts):
            with self.subTest(page=page.name, script=script):
                folder = self.dir / str(number)
                self.lay_out(folder)
                done = subprocess.run(["bash", "-euo", "pipefail", "-c", script], cwd=folder, env=env,
                                      stdin=subprocess.DEVNULL, capture_output=True, text=True)
                self.assertEqual(done.returncode, 0, done.stderr)

    def test_the_other_commands_use_real_options(self):
        lines = [line for page in PAGES for block in blocks(page, "console")
                 for line in re.findall(r"^\$ umprof (\w+)(.*)", block, re.M)]
        self.assertTrue(lines)
        for command, rest in lines:
            known = self.umprof(command, "--help").stdout
            own = re.split(r" \./| python| -- | #| &&| \|", rest)[0]
            for option in re.findall(r" (--[a-z-]+)", own):
                self.assertIn(option, known, f"umprof {command}{rest}")

    def test_links_resolve_and_the_readme_lists_every_page(self):
        for page in PAGES:
            for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text()):
                self.assertTrue((page.parent / target).exists(), f"{page.name}: {target}")
        for page in PAGES[1:]:
            self.assertIn(f"docs/{page.name}", PAGES[0].read_text())


if __name__ == "__main__":
    harness.main()
