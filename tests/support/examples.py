"""The programs in examples/. Each is named after its cause, which a word may follow."""

import re

import harness

NAMES = sorted(folder + path.stem for folder in ("", "second/")
               for path in (harness.SOURCE / "examples" / folder).glob("*.cu"))
CAUSES = [name for path in (harness.SOURCE / "src" / "diagnose" / "causes").glob("*.c")
          for name in re.findall(r'^    \.name = "(.+)"', path.read_text(), re.MULTILINE)]
# Their twins have less work for the same unit, so they may still be at its limit.
STILL_AT_LIMIT = {"second/cache-bound", "second/compute-bound"}
PYTORCH = harness.SOURCE / "examples" / "pytorch"
PYTORCH_CAUSES = {"slow_loader": "host-bound", "item_each_step": "synchronization", "fp32": "compute-bound"}


def cause_of(name):
    return max((cause for cause in CAUSES if name.split("/")[-1].startswith(cause)),
               key=len)
