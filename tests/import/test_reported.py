"""The real files in ../shared/reported give the times and first findings that expected.tsv lists."""

import csv
import unittest

import harness

FOLDER = harness.PROFILES.parent / "reported"
ROUNDING = 0.001
REFUSALS = {"nsys-analyze": "nsys analyze.*\n.*nsys export", "nvprof-um": "permission",
            "torch": "PyTorch.*\n.*umprof trace"}


@unittest.skipUnless(FOLDER.is_dir(), f"{FOLDER} is absent")
class Reported(harness.Case):
    def test_every_file(self) -> None:
        with open(FOLDER / "expected.tsv", encoding="utf-8", newline="") as table:
            rows = list(csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE))
        self.assertTrue(rows)
        for row in rows:
            with self.subTest(row["file"]):
                path = FOLDER / row["file"]
                if row["cause"] == "refused":
                    (pattern,) = [value for key, value in REFUSALS.items() if path.name.startswith(key)]
                    self.assertRegex(self.umprof("import", path, status=2).stderr, pattern)
                    continue
                run = self.json("import", path)["runs"][0]["id"]
                if row["top_kernel_ns"]:
                    expected = int(row["top_kernel_ns"])
                    self.assertAlmostEqual(self.json("show", run)["runs"][0]["kernels"][0]["total_ns"],
                                           expected, delta=ROUNDING * expected)
                self.assertIn(self.json("diagnose", run)["findings"][0]["cause"], row["cause"].split("|"))


if __name__ == "__main__":
    harness.main()
