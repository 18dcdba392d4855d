"""The manual agrees with the code on thresholds and causes."""

import re
import unittest

import harness

MANUAL = (harness.SOURCE / "docs" / "diagnosis.md").read_text()
ANALYSIS = harness.SOURCE / "src" / "diagnose"


class Manual(unittest.TestCase):
    def test_thresholds_have_the_values_of_the_code(self):
        defined = dict(re.findall(r"#define (\w+) (.+)", (ANALYSIS / "thresholds.h").read_text()))
        listed = dict(re.findall(r"^\| `([A-Z_]+)` \| (\S+) \|", MANUAL, re.MULTILINE))
        self.assertGreater(len(listed), 20)
        self.assertEqual(listed, {name: defined.get(name) for name in listed})

    def test_every_cause_is_listed(self):
        causes = re.findall(r'\[CAUSE_\w+\] = "(.+)"', (ANALYSIS / "finding.c").read_text())
        self.assertEqual(re.findall(r"^\| `([a-z-]+)` \|.*\|.*\|$", MANUAL, re.MULTILINE), causes)


if __name__ == "__main__":
    harness.main()
