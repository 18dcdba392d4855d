"""Findings, messages, help and docs use the field's plain words."""

from __future__ import annotations

import re
from typing import Iterator

import harness

# What not to write, and what to write in its place.
UNCLEAR = {
    r"\bmend(s|ed|ing)?\b": "fix",
    r"\bways? out\b": "fix, or what to do",
    r"\bpass(ed|ing) over\b|\bpass(es)? (it|them) over\b": "ignored",
    r"\btold\b": "detected",
    r"\bfaulty\b|\bat fault\b|\b(its|their|your|own|umprof's|program's|file's) fault\b": "error",
    r"little longer than|\bbare launch|outweigh|nothing is said|To confirm, run this": "a plainer sentence",
}
FAULT = re.compile(r"\bfault(s|ed|ing)?\b", re.IGNORECASE)
PAGING = re.compile(r"\bpag(e|es|ing)\b|migrat|managed|unified|prefetch|traced|mapping|fault groups", re.IGNORECASE)
# A comment, a character, or string literals that the compiler joins.
C_TOKEN = re.compile(r"""/\*.*?\*/|//[^\n]*|'(?:\\.|[^'\\])+'|((?:"(?:\\.|[^"\\])*"\s*)+)""", re.DOTALL)


def strings_of(source: str) -> list[str]:
    """The strings of C source that are prose. The rest are names, as in JSON and SQL."""
    joined = ("".join(re.findall(r'"((?:\\.|[^"\\])*)"', literals)) for literals in C_TOKEN.findall(source))
    return [text.replace("\\n", " ") for text in joined if re.search(r"\w \w", text)]


def prose_of(page: str) -> list[str]:
    """A page's paragraphs, without the name `mended` and the commands that use it."""
    page = re.sub(r"`[^`\n]*mended[^`\n]*`|^\$ .*", "", page, flags=re.MULTILINE)
    return [" ".join(paragraph.split()) for paragraph in page.split("\n\n")]


def texts() -> Iterator[tuple[str, str, list[str]]]:
    """Each file's name, its contents, and the parts of it that users read."""
    for pattern in ("README.md", "docs/*.md", "recordings/*.md", "studies/*.ini", "scripts/*"):
        for path in filter(lambda path: path.is_file(), harness.SOURCE.glob(pattern)):
            contents = path.read_text(encoding="utf-8")
            yield str(path.relative_to(harness.SOURCE)), contents, prose_of(contents)
    for top in ("src", "db", "reports", "kernels", "cupti"):
        for path in (harness.SOURCE / top).rglob("*"):
            if path.suffix in (".c", ".h", ".cu", ".cuh", ".def"):
                contents = path.read_text(encoding="utf-8")
                yield str(path.relative_to(harness.SOURCE)), contents, strings_of(contents)


def objections(contents: str, parts: list[str]) -> list[str]:
    found = [f'"{match[0]}": write {better}' for part in parts for words, better in UNCLEAR.items()
             for match in re.finditer(words, part, re.IGNORECASE)]
    if not PAGING.search(contents):
        found += [f'"{part}": a fault is a page fault' for part in parts if FAULT.search(part)]
    return found


class Words(harness.Case):
    def test_what_users_read_is_plain(self) -> None:
        files = list(texts())
        self.assertGreater(sum(len(parts) for _, _, parts in files), 1000)
        self.assertEqual([f"{name}: {objection}" for name, contents, parts in files
                          for objection in objections(contents, parts)], [])

    def test_unclear_words_are_found(self) -> None:
        for source in ('f("the way "\n  "out is");', "f('\"', \"it was\\ntold\");", 'f("a fault in line 3");'):
            self.assertEqual(len(objections(source, strings_of(source))), 1, source)
        source = '/* "it was told" */ f("mended", "12 page faults");'
        self.assertEqual(objections(source, strings_of(source)), [])
        page = "The argument `mended` fixes it.\n\nThe rest is passed\nover."
        self.assertEqual(objections(page, prose_of(page)), ['"passed over": write ignored'])


if __name__ == "__main__":
    harness.main()
