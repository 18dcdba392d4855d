"""Speaks src/model/protocol.h to a worker, as umprof does."""

import json
import os
import pathlib
import re
import subprocess
import tempfile
import unittest
import urllib.parse

import harness

WORKER = "libexec/umprof/umprof-worker"
REAL = harness.BUILD
STANDIN = harness.BUILD / "standin"
STANDIN_NO_MANAGED = harness.BUILD / "standin-no-managed"
DUMP = harness.BUILD / "tests" / "worker" / "dump-spool"

MANAGED = ["managed", "prefetch", "advise", "device-init"]
UNMANAGED = ["explicit", "pinned", "overlap", "staged", "zero-copy"]

_CACHE = harness.BUILD / "CMakeCache.txt"
NO_MANAGED = _CACHE.exists() and bool(re.search(r"^UMPROF_NO_MANAGED:\w+=ON", _CACHE.read_text(), re.M))
BUILT_MODES = UNMANAGED if NO_MANAGED else MANAGED + UNMANAGED
needs_managed = unittest.skipIf(NO_MANAGED, "this build has no managed modes")


def read_spool(path):
    dump = subprocess.run([str(DUMP), str(path)], check=True, capture_output=True, text=True)
    return [json.loads(line) for line in dump.stdout.splitlines()]


class Answer:
    """A reply, which is None if the worker died, and the records that came with it."""

    def __init__(self, reply, records):
        self.reply, self.records = reply, records

    def rows(self, table, **fields):
        return [row for row in self.records
                if row["table"] == table and fields.items() <= row.items()]

    @property
    def point(self):
        (point,) = self.rows("point")
        return point

    @property
    def measures(self):
        return {row["name"]: row["value"] for row in self.rows("measure")}


class Worker:
    def __init__(self, prefix=STANDIN, env=None, wrapper=(), traced=False):
        self.scratch = tempfile.TemporaryDirectory(prefix="umprof-test-")
        self.folder = pathlib.Path(self.scratch.name)
        self.seen = 0
        self.expected_status = 0
        own = ("UMPROF_", "STANDIN_") + (() if prefix == REAL else ("CUDA_",))
        env = {**{k: v for k, v in os.environ.items() if not k.startswith(own)}, **(env or {})}
        if traced:
            env.update(CUDA_INJECTION64_PATH=str(prefix / "lib/umprof/libumprof-inject.so"),
                       UMPROF_CAPTURE_FOLDER=str(self.folder), UMPROF_CAPTURE_PAUSED="1")
        self.process = subprocess.Popen([*wrapper, str(prefix / WORKER), str(self.folder)], env=env,
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        self.other_output = []

    def __enter__(self):
        return self

    def __exit__(self, kind, *_):
        if kind:
            self.process.kill()
        status = self.finish()
        self.scratch.cleanup()
        assert kind or status == self.expected_status, (status, self.other_output)

    def finish(self):
        if self.process.returncode is None:
            self.other_output += self.process.communicate(timeout=60)[0].splitlines()
        return self.process.returncode

    def send(self, line):
        print(line, file=self.process.stdin, flush=True)
        reply = None
        for text in self.process.stdout:
            if not text.startswith("umprof-worker "):
                self.other_output.append(text)
            elif text != "umprof-worker alive\n":
                reply = urllib.parse.unquote(text.strip().split(" ", 1)[1])
                break
        records = self.spool("worker")
        answer, self.seen = Answer(reply, records[self.seen:]), len(records)
        return answer

    def spool(self, stem):
        return [row for path in self.folder.glob(f"{stem}-*.umspool") for row in read_spool(path)]

    def devices(self):
        return self.send("request=devices")

    def measure(self, mode="explicit", run_pass="timed", **fields):
        fields = {"request": "point", "pass": run_pass, "id": 7, "workload": "add", "mode": mode,
                  "n": 1 << 18, **fields}
        return self.send("\t".join(f"{name}={value}" for name, value in fields.items()))
