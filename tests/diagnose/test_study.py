"""The default study on the stand-in, whose managed modes fault as a GPU's would."""

import re
import shlex
import unittest

import harness

CACHE = harness.BUILD / "CMakeCache.txt"
NO_MANAGED = CACHE.exists() and re.search(r"^UMPROF_NO_MANAGED:\w+=ON", CACHE.read_text(), re.M)


@harness.needs_standin
class Study(harness.Case):
    program = harness.STANDIN

    @unittest.skipIf(NO_MANAGED, "the no-managed preset has no managed modes")
    def test_the_study_ends_with_page_faults_and_a_command_that_confirms_them(self):
        result = self.json("study", "--mode", "managed,prefetch,device-init", "--launch",
                           "1/128,cover/256")
        statuses = {status for (status,) in self.sql("SELECT status FROM points")}
        self.assertEqual(statuses, {"ok"})
        first = result["findings"][0]
        self.assertEqual((first["cause"], first["mode"]), ("page-faults", "managed"))
        faulting = [sweep["mode"] for sweep in result["scaling"] if sweep["limit"] == "page-faults"]
        self.assertEqual(faulting, ["managed"])
        again = self.json(*shlex.split(first["confirm"])[1:])["findings"][0]
        self.assertEqual(again["cause"], "page-faults")


class Recording(harness.Case):
    def test_of_two_mended_points_that_tie_end_to_end_the_faster_kernel_is_named(self):
        recording = harness.SOURCE / "tests/fixtures/format-1/runs.db"
        findings = self.json("diagnose", 1, "--db", recording)["findings"]
        (first,) = [found for found in findings if found["cause"] == "host-memory"]
        self.assertEqual(first["mode"], "zero-copy")
        ((pinned,),) = self.sql("SELECT kernel_ns FROM points WHERE mode = 'pinned' AND blocks = 4096", db=recording)
        self.assertEqual(first["gain"]["kernel_best_ns"], pinned)

    def test_a_fix_that_was_measured_to_lose_is_not_the_headline(self):
        findings = self.json("diagnose", harness.SOURCE / "tests/fixtures/format-1/runs.db")["findings"]
        gain = findings[0]["gain"]
        self.assertTrue(gain["measured"])
        self.assertGreater(gain["total_now_ns"], 2 * gain["total_best_ns"])
        (lost,) = [found for found in findings if found["cause"] == "host-memory"]
        self.assertGreater(lost["gain"]["total_best_ns"], lost["gain"]["total_now_ns"])
        self.assertIsNone(lost["code"])


if __name__ == "__main__":
    harness.main()
