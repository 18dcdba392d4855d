"""The lines of a test program that comments such as /* @wait */ mark."""

from __future__ import annotations

import pathlib
import re


def marked_lines(source: pathlib.Path) -> dict[str, int]:
    found = (re.search(r"(?:/\*|#) @([\w-]+)", line) for line in source.read_text().splitlines())
    return {mark[1]: number for number, mark in enumerate(found, 1) if mark}
