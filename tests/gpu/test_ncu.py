"""On a real GPU, what Nsight Compute prints of an example gives its planted cause.
test_examples.py shows the same for umprof's own counters.

With UMPROF_RECORDINGS=FOLDER, ncu's reports are kept there.
"""

import concurrent.futures
import os
import pathlib
import re
import shutil
import subprocess
import unittest

import counting
import harness

EXAMPLES = harness.BUILD / "examples"
KEEP = os.environ.get("UMPROF_RECORDINGS")
SECTIONS = ["SpeedOfLight", "ComputeWorkloadAnalysis", "MemoryWorkloadAnalysis", "SchedulerStats",
            "WarpStateStats", "LaunchStats", "Occupancy", "WorkloadDistribution"]
# The details page has no counter of sectors, bank conflicts, atomics or single pipes.
IN_DETAILS = ["bandwidth-bound", "compute-bound", "divergence", "latency-bound", "low-occupancy",
              "partial-warps", "tail-wave", "too-few-threads"]
ONLY_IN_METRICS = ["atomic-contention", "bank-conflicts", "cache-bound", "double-precision",
                   "load-imbalance", "local-memory", "uncoalesced"]
PAGES = ["--page details", "--csv", "--print-summary per-kernel", "--page raw", "--page raw --csv"]
METRICS = (harness.SOURCE / "tests" / "gpu" / "ncu-metrics.txt").read_text().split()


@unittest.skipUnless(EXAMPLES.is_dir(), "the examples need a build with UMPROF_BENCH=ON")
@unittest.skipUnless(shutil.which("ncu"), "ncu is not installed")
class SameCause(counting.Case):
    def ncu(self, *args: object) -> str:
        done = subprocess.run(["ncu", *map(str, args)], capture_output=True, text=True, timeout=300,
                              check=False)
        if "ERR_NVGPUCTRPERM" in done.stdout:
            self.skipTest("this user may not read counters")
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done.stdout

    def check(self, example: str) -> None:
        report = pathlib.Path(KEEP or self.dir) / f"{example}.ncu-rep"
        self.ncu("--clock-control", "none", "--filter-mode", "per-launch-config", "--launch-count", 1,
                 "--kernel-name", "regex:^(?!count_up).*", *(f"--section={name}" for name in SECTIONS),
                 "--metrics", ",".join(METRICS), "--force-overwrite", "--export", report,
                 EXAMPLES / example)
        with concurrent.futures.ThreadPoolExecutor() as pool:
            pages = list(pool.map(lambda page: self.ncu("--import", report, *page.split()), PAGES))
        for page, text in zip(PAGES, pages):
            with self.subTest(page):
                self.assertEqual(self.cause_of_page(text), example)
        if example in IN_DETAILS:
            labelled = re.sub(r"(?m)^ +\w+__.*\n|^.*Command line profiler metrics\n", "", pages[0])
            self.assertEqual(self.cause_of_page(labelled), example)

    def cause_of_page(self, text: str) -> str:
        path = self.dir / "page.txt"
        path.write_text(text)
        return str(self.json("diagnose", path)["findings"][0]["cause"])


for name in IN_DETAILS + ONLY_IN_METRICS:
    setattr(SameCause, "test_" + name.replace("-", "_"), lambda self, example=name: self.check(example))


if __name__ == "__main__":
    harness.main()
