"""On a real GPU, what Nsight Compute prints of an example gives the cause that umprof's counters give.

With UMPROF_RECORDINGS=FOLDER the reports are kept there. tests/import/recorded has pages of them.
"""

import os
import pathlib
import re
import shutil
import subprocess
import unittest
from typing import List

import counting
import harness

EXAMPLES = harness.BUILD / "examples"
KEEP = os.environ.get("UMPROF_RECORDINGS")
SECTIONS = ["SpeedOfLight", "ComputeWorkloadAnalysis", "MemoryWorkloadAnalysis", "SchedulerStats",
            "WarpStateStats", "LaunchStats", "Occupancy", "WorkloadDistribution"]
# The details page has no counter of sectors, bank conflicts, atomics or single pipes.
IN_DETAILS = ["bandwidth-bound", "compute-bound", "divergence", "latency-bound", "low-occupancy",
              "partial-warps", "tail-wave", "too-few-threads"]
ONLY_IN_METRICS = ["atomic-contention", "bank-conflicts", "double-precision", "load-imbalance",
                   "uncoalesced"]
DETAILS_PAGES = [[], ["--csv"], ["--print-summary", "per-kernel"]]
RAW_PAGES = [["--page", "raw"], ["--page", "raw", "--csv"]]
METRICS = (harness.SOURCE / "tests" / "gpu" / "ncu-metrics.txt").read_text().split()


@unittest.skipUnless(EXAMPLES.is_dir(), "the examples need a build with UMPROF_BENCH=ON")
@unittest.skipUnless(shutil.which("ncu"), "ncu is not installed")
class SameCause(counting.Case):
    def ncu(self, *args: object) -> str:
        done = subprocess.run(["ncu", *map(str, args)], capture_output=True, text=True, timeout=300)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def first_cause(self, run: object) -> str:
        return str(self.json("diagnose", run)["findings"][0]["cause"])

    def check(self, example: str) -> None:
        self.counting("trace", "--metrics", "diagnose", "--", EXAMPLES / example)
        cause = self.first_cause("last")
        report = pathlib.Path(KEEP or self.dir) / f"{example}.ncu-rep"
        self.ncu("--clock-control", "none", "--filter-mode", "per-launch-config", "--launch-count", 1,
                 "--kernel-name", "regex:^(?!count_up)", *(f"--section={name}" for name in SECTIONS),
                 "--metrics", ",".join(METRICS), "--force-overwrite", "--export", report,
                 EXAMPLES / example)
        pages: List[List[str]] = RAW_PAGES + DETAILS_PAGES
        for page in pages:
            with self.subTest(" ".join(page)):
                self.assertEqual(self.cause_of_page(self.ncu("--import", report, *page)), cause)
        if example in IN_DETAILS:
            labelled = re.sub(r"(?m)^ +\w+__.*\n|^.*Command line profiler metrics\n", "",
                              self.ncu("--import", report))
            self.assertEqual(self.cause_of_page(labelled), cause)

    def cause_of_page(self, text: str) -> str:
        path = self.dir / "page.txt"
        path.write_text(text)
        return self.first_cause(path)


for name in IN_DETAILS + ONLY_IN_METRICS:
    setattr(SameCause, "test_" + name.replace("-", "_"), lambda self, example=name: self.check(example))


if __name__ == "__main__":
    harness.main()
