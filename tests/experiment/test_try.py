"""`umprof try` and `umprof why` on the stand-in."""

import fcntl
import os
import signal
import subprocess
import termios
import time
import unittest

import experiments
import harness


class Case(experiments.StandinCase):
    def attempt(self, kind, fix, *flags, **options):
        self.answer = self.experiment("try", kind, "--fix", fix, *flags, **options)
        return self.properties("tried")

    def measured(self):
        return [finding for finding in self.answer["findings"] if (finding["gain"] or {}).get("measured")]

    def tried(self, fix):
        return next(tried for tried in self.answer["tried"] if tried["fix"] == fix)

    def loop_ns(self, *program):
        """From the first kernel of a trace to the last."""
        self.umprof("trace", self.subject, *program)
        return self.sql("SELECT max(last_end_ns) - min(first_start_ns) FROM activities WHERE kind = 'kernel'"
                        " AND run_id = (SELECT max(run_id) FROM runs)")[0][0]


class Fixes(Case):
    def test_launch_gains_what_the_source_would(self):
        self.assertEqual(self.attempt("stride", "launch", "--grid", "32")["fix.outcome"], "checked")
        gain = self.measured()[0]["gain"]
        self.assertEqual(self.json("diagnose", "last")["findings"], self.answer["findings"])
        self.assertAlmostEqual(gain["total_now_ns"] / self.loop_ns("stride"), 1, delta=0.02)
        self.assertAlmostEqual(gain["total_best_ns"] / self.loop_ns("stride", 32, 128), 1, delta=0.02)

    def test_pin_gains_what_the_source_would(self):
        self.assertEqual(self.attempt("pageable", "pin")["fix.outcome"], "checked")
        self.assertAlmostEqual(self.measured()[0]["gain"]["total_best_ns"] / self.loop_ns("pinned"), 1, delta=0.02)

    def test_pin_lets_go_of_a_buffer_that_is_freed_or_grows(self):
        self.env["ASAN_OPTIONS"] += ":quarantine_size_mb=0"  # so that a freed address comes back, as with libc
        for kind in ("reallocated", "remapped", "slices"):
            with self.subTest(kind):
                self.assertEqual(self.attempt(kind, "pin")["fix.outcome"], "checked")
                self.assertNotIn("WRONG", self.output)

    def test_float_sums_pass_within_their_tolerance(self):
        for _ in range(6):  # two orders may give the same sum by chance
            tried = self.attempt("sum", "launch", "--grid", "32")
            self.assertEqual(tried["fix.outcome"], "checked")
            if "bit for bit" not in tried["fix.check"]:
                break
        self.assertIn("tolerance", tried["fix.check"])

    def test_data_from_a_seed_of_the_clock_can_be_checked(self):
        self.assertEqual(self.attempt("seeded", "pin")["fix.outcome"], "checked")

    def test_nothing_is_claimed_without_a_check(self):
        for kind, fix, env, outcome, words in (
                ("two-faced", "launch", {}, "differs", "data"), ("fussy", "pin", {}, "differs", "status is 1"),
                ("random", "pin", {}, "unchecked", "from run to run"),
                ("stride", "launch", {"STANDIN_IGNORES_CALLBACKS": "1"}, "not-applied", "ignored")):
            with self.subTest(kind):
                tried = self.attempt(kind, fix, "--grid", "32", env=env)
                self.assertEqual(tried["fix.outcome"], outcome)
                self.assertIn(words, tried["fix.check"])
                self.assertEqual(self.tried(fix)["total_ratio"] is not None, outcome == "unchecked")
                self.assertNotIn("<<<", self.answer["findings"][0]["fix"].partition("\n")[0])
                self.assertEqual(self.measured(), [])
                self.assertEqual(self.results()[-1], "right")

    def test_a_fix_that_does_not_apply_says_so(self):
        self.assertEqual(self.attempt("tiled", "launch,pin,prefetch"), {})
        notes = " ".join(self.answer["notes"])
        for words in ("no launch that is right and faster", "nothing to page-lock", "nothing to prefetch"):
            self.assertIn(words, notes)
        self.assertEqual({tried["outcome"] for tried in self.answer["tried"]}, {"not-tried"})
        self.assertIn("launch, pin, prefetch", self.umprof("try", "--fix", "luck", "true", status=2).stderr)

    def test_without_a_fix_the_diagnosis_chooses(self):
        self.answer = self.experiment("try", "pageable")
        self.assertEqual(self.sql("SELECT value FROM property WHERE name = 'fix'"),
                         [("resident",), ("pin",), ("pin,resident",)])

    @harness.needs_managed
    def test_prefetch_moves_only_the_arrays_that_fault(self):
        self.assertEqual(self.attempt("managed", "prefetch")["fix.outcome"], "checked")
        gain = self.measured()[0]["gain"]
        self.assertGreater(gain["kernel_now_ns"] - gain["kernel_best_ns"], 110_000)
        self.assertGreater(gain["total_best_ns"], gain["kernel_best_ns"])
        self.assertEqual(self.sql("SELECT bytes FROM activities WHERE name = 'prefetch by umprof'"), [(2 * 4 * 8192,)])

    @harness.needs_managed
    def test_prefetch_keeps_to_the_memory_that_is_free(self):
        # Five arrays of 32 KiB are allocated, and 80 % of the rest has room for one more.
        self.attempt("managed", "prefetch", env={"STANDIN_MEMORY": str(13 << 14)})
        self.assertEqual(self.sql("SELECT bytes FROM activities WHERE name = 'prefetch by umprof'"), [(4 * 8192,)])

    @unittest.skipUnless(harness.NO_MANAGED, "not the no-managed preset")
    def test_the_no_managed_build_cannot_prefetch(self):
        self.assertNotIn(b"cuMemPrefetch", (harness.BUILD / "lib/umprof/libumprof-alter.so").read_bytes())

    def test_trace_loads_nothing_that_changes_a_program(self):
        for name in ("inject", "collect"):
            code = (harness.BUILD / f"lib/umprof/libumprof-{name}.so").read_bytes()
            self.assertNotIn(b"libumprof-alter", code)
            self.assertNotIn(b"umprof_compare", code)


class WithWaits(Case):
    """On the stand-in in which waits and frees take time, and pinned downloads are asynchronous."""

    subject = harness.BUILD / "tests" / "experiment" / "standin_fixable"

    def assert_gains_as_in_the_source(self, kind, fix):
        self.attempt(kind, fix)
        tried = self.tried(fix)
        self.assertTrue(tried["helps"], tried)
        self.assertAlmostEqual(tried["total_ratio"] / (self.loop_ns(kind) / self.loop_ns(kind, "fixed")), 1, delta=0.05)

    def test_a_struct_of_pointers_that_only_comes_back_is_no_result(self):
        self.assertEqual(self.attempt("shadow", "no-wait")["fix.outcome"], "checked")
        self.assertEqual(self.attempt("shadow-changed", "no-wait")["fix.outcome"], "unchecked")

    def test_reuse_gains_what_the_source_would(self):
        for kind in ("scratch", "sizes", "silent", "silent-prepared"):
            with self.subTest(kind):
                self.assert_gains_as_in_the_source(kind, "reuse")
                self.assertNotIn("cudaDeviceSynchronize", self.answer["findings"][0]["fix"])

    def test_no_wait_drops_only_the_needless_waits(self):
        for kind, words in (("waits", "200 of the program's 200 waits"), ("mixed", "200 of the program's 210 waits")):
            with self.subTest(kind):
                self.assert_gains_as_in_the_source(kind, "no-wait")
                self.assertIn(words, self.tried("no-wait")["summary"])

    def test_graph_gains_what_the_source_would(self):
        self.assert_gains_as_in_the_source("launches", "graph")
        self.assertRegex(self.tried("graph")["summary"], r"3,968 of the program's 4,000 launches were replayed in 1 graph\.")
        self.assertIn("about 32 of them in a graph", self.measured()[0]["fix"])

    def test_graph_updates_its_batches_where_arguments_change(self):
        self.attempt("numbered", "graph")
        self.assertTrue(self.tried("graph")["helps"], self.tried("graph"))
        self.assertIn("4,000 of the program's 4,000 launches were replayed in 1 graph.", self.tried("graph")["summary"])
        finding = self.measured()[0]
        self.assertIn("batches of up to 32", finding["fix"])
        source = "".join((harness.SOURCE / "tests/experiment/fixable.cu").read_text().split())
        self.assertIn("".join(finding["code"].split("*/")[1].split()), source)

    def test_graph_makes_its_launches_before_a_copy(self):
        self.attempt("sampled", "graph")
        self.assertTrue(self.tried("graph")["helps"], self.tried("graph"))

    def test_resident_keeps_only_the_copies_that_the_cpu_needs(self):
        self.assert_gains_as_in_the_source("handed-back", "resident")
        self.assertIn("36 arrays", self.tried("resident")["summary"])
        self.assertEqual(self.measured()[0]["cause"], "copy-dominated")
        self.assertIn("The trial kept 3 ", self.measured()[0]["fix"])
        for kind in ("nudged", "printed", "flushed"):
            with self.subTest(kind):
                self.attempt(kind, "resident")
                self.assertIn("The trial kept 3 ", self.measured()[0]["fix"])
        self.attempt("counted", "resident")
        self.assertIn("39 arrays", self.tried("resident")["summary"])

    def test_a_loop_of_short_kernels_is_timed_without_a_trace(self):
        self.attempt("waits", "no-wait")
        rounds = self.sql("SELECT kernel_ns, span_ns, steps FROM rounds WHERE side = 'after' ORDER BY position")
        self.assertEqual([kernel_ns is None for kernel_ns, _, _ in rounds], [False] + [True] * 4)
        self.assertTrue(all(span_ns > 0 and steps == 200 for _, span_ns, steps in rounds), rounds)

    def test_so_is_one_whose_host_is_slow(self):
        self.attempt("pauses", "no-wait")
        rounds = self.sql("SELECT kernel_ns, span_ns / steps FROM rounds WHERE side = 'before' ORDER BY position")
        self.assertEqual([kernel_ns is None for kernel_ns, _ in rounds[:2]], [False, True])
        self.assertAlmostEqual(rounds[1][1] / 2e6, 1, delta=0.05)

    def test_good_fixes_are_tried_together(self):
        self.assert_gains_as_in_the_source("both", "reuse,no-wait")
        self.assertEqual([tried["fix"] for tried in self.answer["tried"]], ["reuse", "no-wait", "reuse,no-wait"])
        self.assertEqual(self.measured()[0]["gain"]["total_best_ns"], self.tried("reuse")["total_best_ns"])

    def test_fixes_that_would_break_the_program_are_refused(self):
        for kind, fix, outcome, words in (
                ("fresh", "reuse", "differs", "data"), ("silent-fresh", "reuse", "differs", "left on the GPU"),
                ("silent-blank", "reuse", "unchecked", "nothing could be compared"),
                ("silent-two-parts", "reuse", "unchecked", "nothing could be compared"),
                ("silent-captured", "reuse", "unchecked", "nothing could be compared"),
                ("silent-random", "reuse", "unchecked", "from run to run"),
                ("reads", "no-wait", "not-applied", "protect"), ("timers", "no-wait", "not-applied", "protect"),
                ("two-streams", "no-wait", "not-applied", "protect"), ("mapped", "no-wait", "not-tried", "host memory"),
                ("numbered-sampled", "graph", "not-applied", "arguments change"),
                ("mapped", "graph", "not-tried", "host memory"),
                ("waits", "graph", "not-applied", "other calls"), ("scratch", "graph", "not-tried", "overstate"),
                ("studied", "resident", "not-tried", "work on"), ("edited", "resident", "not-tried", "CPU changes"),
                ("overlapped", "resident", "not-tried", "work on"), ("threaded", "resident", "not-tried", "Several threads"),
                ("glanced", "resident", "differs", "standard output"), ("trips", "resident", "not-tried", "asynchronous"),
                ("unwaited", "pin", "differs", "standard output"), ("unwaited-file", "pin", "differs", "sum.txt")):
            with self.subTest(kind):
                self.attempt(kind, fix)
                self.assertEqual(self.tried(fix)["outcome"], outcome)
                self.assertIn(words, self.tried(fix)["summary"])
                self.assertEqual(self.measured(), [])
        self.assertEqual(self.answer["findings"][0]["cause"], "copy-dominated")
        self.assertIn("keep the data on the GPU", self.answer["findings"][0]["fix"])

    def test_page_locking_that_repeats_is_not_start_up(self):
        self.env["ASAN_OPTIONS"] += ":quarantine_size_mb=0"  # so that a freed address comes back, as with libc
        once, again = [self.attempt(kind, "pin") and self.tried("pin") for kind in ("trips", "reallocated")]
        # The stand-in takes 100 us to page-lock, and five of the six times are inside the loop.
        self.assertGreater(again["total_best_ns"] - once["total_best_ns"], again["total_now_ns"] - once["total_now_ns"] + 5 * 99_000)

    def test_a_fix_that_goes_wrong_only_in_a_timed_run_is_caught(self):
        # The fifth run is the first timed one with the fix.
        self.answer = self.json("try", "--fix", "reuse", "sh", "-c",
                                '"$0" scratch; case "$UMPROF_CAPTURE_FOLDER" in */5) echo wrong; esac', self.subject)
        self.assertEqual(self.tried("reuse")["outcome"], "differs")
        self.assertEqual(self.measured(), [])

    def test_why_chooses_the_fixes_and_last_is_never_a_changed_run(self):
        self.answer = self.json("why", self.subject, "both")
        self.assertLessEqual({"reuse", "no-wait"}, {tried["fix"] for tried in self.answer["tried"] if tried["helps"]})
        self.assertTrue(self.answer["findings"][0]["gain"]["measured"])
        self.umprof("label", "last", "newest")
        runs = self.json("list")["runs"]
        self.assertEqual(runs[0]["label"], "newest")
        self.assertIn("reuse", [run["fix"] for run in runs])

    def test_why_gathers_its_evidence_before_it_narrows_an_interval(self):
        progress = self.umprof("why", self.subject, "trips").stderr
        self.assertRegex(progress, r"(?s)`pin`.*round 2.*counting the main kernels.*sweeping.*round 3")

    def test_why_finds_the_line_of_the_hosts_work(self):
        source = (harness.SOURCE / "tests/experiment/standin/fixable.c").read_text().splitlines()
        finding = self.experiment("why", "computes", "--max-time", "5min")["findings"][0]
        self.assertEqual(finding["cause"], "host-bound")
        self.assertIn("where the CPU was", finding["evidence"])
        self.assertEqual(finding["sites"][0]["function"], "compute")
        self.assertIn("the host's work", source[finding["sites"][0]["line"] - 1])
        self.assertEqual(len(set(self.output.split("\n")) - {""}), 1, "a sleep was cut short")
        self.umprof("report", "last", "-o", "report.html")
        self.assertIn("where the CPU was", (self.dir / "report.html").read_text())

    def test_why_goes_on_where_a_program_does_not_bear_the_samples(self):
        fragile = 'test -z "$UMPROF_CAPTURE_HOST_LINES" || kill -SEGV $$; "$0" computes'
        answer = self.json("why", "--max-time", "5min", "sh", "-c", fragile, self.subject)
        self.assertEqual(answer["findings"][0]["cause"], "host-bound")
        self.assertIn("last CUDA calls", answer["findings"][0]["evidence"])
        self.assertNotIn("stopped", " ".join(answer["notes"]))


class Why(Case):
    def test_it_answers_with_a_measured_gain(self):
        done = self.umprof("why", "--max-time", "5min", "--label", "slow", self.subject, "input", stdin="secret\n")
        self.assertIn("several times", done.stderr.splitlines()[0])
        self.assertIn("too-few-threads", done.stdout)
        self.assertNotIn("result:", done.stdout)
        self.assertLessEqual(len(done.stdout.splitlines()), 60)
        self.assertEqual(self.properties("tried")["fix.outcome"], "checked")
        self.assertEqual(set(self.results()), {"right"})
        self.assertEqual(self.json("diagnose", "slow")["findings"], self.json("diagnose", "last")["findings"])
        self.assertEqual(self.sql("SELECT count(DISTINCT value) FROM property WHERE name = 'experiment'"), [(1,)])

    def test_input_may_be_a_file_or_a_pipe_that_never_ends(self):
        command = [self.program, "sweep", "--grid", "4", self.subject, "input"]
        (self.dir / "input.txt").write_text("skipped\nsecret\n")
        reader, writer = os.pipe()
        os.write(writer, b"secret\n")
        with open(self.dir / "input.txt", "rb", buffering=0) as file:
            file.seek(len("skipped\n"))
            for source in (file, reader):
                subprocess.run(command, stdin=source, cwd=self.dir, env=self.env, capture_output=True, check=True, timeout=120)
        os.close(reader)
        os.close(writer)
        self.assertEqual(self.results(), ["right"] * 2)

    def test_it_answers_from_the_trace_when_time_is_short(self):
        self.answer = self.json("why", "--max-time", "3s", "sh", "-c", '"$0" stride; sleep 600', self.subject)
        self.assertEqual(self.answer["findings"][0]["cause"], "too-few-threads")
        self.assertIn("--max-time", " ".join(self.answer["notes"]))

    def counted(self):
        return {name for name, in self.sql("SELECT metric FROM counter")}

    @harness.needs_counters
    def test_a_long_kernel_gets_the_counters_that_there_is_time_for(self):
        self.env["STANDIN_CUPTI_REFUSE_COUNTERS"] = "0"
        for limit, counters in (("1h", {"gld_efficiency", "inst_executed"}), ("100s", {"inst_executed"}), ("10s", set())):
            with self.subTest(limit):
                self.db.unlink(missing_ok=True)
                notes = " ".join(self.json("why", "--max-time", limit, self.subject, "long")["notes"])
                self.assertEqual(self.counted() & {"gld_efficiency", "inst_executed"}, counters)
                self.assertEqual("so long that this would take about 1" in notes, not counters, notes)

    @harness.needs_counters
    def test_the_counters_of_a_run_that_was_stopped_are_kept(self):
        self.env["STANDIN_CUPTI_REFUSE_COUNTERS"] = "0"
        slow_if_counted = '"$0" stride; test -z "$UMPROF_CAPTURE_METRICS" || sleep 600'
        notes = self.json("why", "--max-time", "8s", "sh", "-c", slow_if_counted, self.subject)["notes"]
        self.assertIn("inst_executed", self.counted())
        self.assertNotIn("counters are missing", " ".join(notes))

    @harness.needs_counters
    def test_a_kernel_that_is_too_slow_once_instrumented_gets_the_other_counters(self):
        self.env["STANDIN_CUPTI_REFUSE_COUNTERS"] = "0"
        slow_if_instrumented = 'case $UMPROF_CAPTURE_METRICS in *gld_efficiency*) sleep 600; esac; exec "$0" stride'
        notes = self.json("why", "--max-time", "8s", "sh", "-c", slow_if_instrumented, self.subject)["notes"]
        self.assertEqual(self.counted() & {"gld_efficiency", "inst_executed"}, {"inst_executed"})
        self.assertNotIn("counters are missing", " ".join(notes))

    def test_ctrl_c_keeps_the_finished_shapes(self):
        with subprocess.Popen([self.program, "sweep", "--grid", "3,6", "--timeout", "10min", "--log-file", "log",
                               self.subject, "fragile"], cwd=self.dir, env=self.env, stdin=subprocess.DEVNULL,
                              stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
            log, deadline = self.dir / "log", time.monotonic() + 120
            while not (log.exists() and "hanging" in log.read_text()) and time.monotonic() < deadline:
                time.sleep(0.05)
            process.send_signal(signal.SIGINT)
            _, errors = process.communicate(timeout=60)
        self.assertIn("interrupted", errors)
        self.assertEqual([(s.blocks, s.status) for s in self.shapes()], [(3, "ok"), (4, "ok")])
        self.assertEqual(self.results(), ["right"])
        answer = " ".join(self.umprof("diagnose", "last").stdout.split())
        self.assertIn("cut short", answer)

    def test_a_program_that_opens_the_terminal_is_not_left_stopped(self):
        master, terminal = os.openpty()
        self.addCleanup(os.close, master)
        self.addCleanup(os.close, terminal)
        subprocess.run([self.program, "sweep", "--grid", "4", "sh", "-c", 'read -r word < /dev/tty; "$0" stride',
                        self.subject], stdin=terminal, cwd=self.dir, env=self.env, capture_output=True, check=True,
                       timeout=120, start_new_session=True, preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
        self.assertEqual(self.results(), ["right"])


if __name__ == "__main__":
    harness.main()
