"""The slow kernels of ../shared/recordings. Their counters lack L1, the pipes and most stalls."""

import shutil
import unittest

import harness

RECORDINGS = harness.SOURCE.parent / "shared" / "recordings" / "slow-programs.db"


@unittest.skipUnless(RECORDINGS.exists(), "../shared/recordings is missing")
class Recordings(harness.Case):
    def causes(self, label):
        shutil.copyfile(RECORDINGS, self.db)
        return [finding["cause"] for finding in self.json("diagnose", label)["findings"]]

    def test_a_few_long_rows_are_not_scattered_loads(self):
        self.assertEqual(self.causes("spmv-slow-m"), ["load-imbalance"])

    def test_mixed_materials_diverge_and_sorted_ones_do_not(self):
        self.assertEqual(self.causes("diverge-slow-m"), ["divergence"])
        self.assertEqual(self.causes("diverge-fix-m"), ["compute-bound"])

    def test_a_limit_that_was_not_counted_is_not_ruled_out(self):
        self.assertEqual(self.causes("matmul-slow-m"), ["cannot-tell"])


if __name__ == "__main__":
    harness.main()
