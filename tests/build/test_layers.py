"""No file includes a layer that its own does not use. cmake/Host.cmake gives the order."""

import re

import harness


def read_layers():
    rows = [line.split() for line in (harness.BUILD / "layers.txt").read_text().splitlines()]
    folders = {harness.SOURCE / folder: name for name, folder, *_ in rows}
    visible = {}
    for name, _, *uses in rows:
        visible[name] = {name}.union(*(visible[used] for used in uses))
    return folders, visible


FOLDERS, VISIBLE = read_layers()


def layer_of(path):
    return next((FOLDERS[folder] for folder in path.parents if folder in FOLDERS), None)


def forbidden_includes(path, text):
    for name in re.findall(r'^\s*#\s*include "([^"]+)"', text, re.MULTILINE):
        for root in (path.parent, harness.SOURCE / "src", harness.SOURCE):
            header = (root / name).resolve()
            if header.is_file() and layer_of(header) not in VISIBLE[layer_of(path)]:
                yield f"{path.relative_to(harness.SOURCE)} includes {name}"


class Layers(harness.Case):
    def test_every_include_follows_the_order(self):
        sources = [path for top in ("src", "db", "reports", "kernels", "cupti")
                   for path in (harness.SOURCE / top).rglob("*")
                   if path.suffix in (".c", ".h", ".cu", ".cuh", ".def")]
        self.assertGreater(len(sources), 100)
        self.assertEqual([path for path in sources if not layer_of(path)], [])
        self.assertEqual(
            [found for path in sources for found in forbidden_includes(path, path.read_text())], [])

    def test_an_include_against_the_order_is_found(self):
        text = '#include "base/text.h"\n#include "db/store.h"\n#include "../cli/command.h"\n'
        self.assertEqual(
            list(forbidden_includes(harness.SOURCE / "src/model/new.c", text)),
            ["src/model/new.c includes db/store.h", "src/model/new.c includes ../cli/command.h"])


if __name__ == "__main__":
    harness.main()
