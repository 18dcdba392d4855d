"""Study files, flags and --dry-run, which need no GPU."""

import csv
import io

import harness

BUILT_IN = ["add", "block-size", "blocks", "per-thread", "matrix", "reduce", "access", "size", "timing"]


class Files(harness.Case):
    def keys(self, *args, **options):
        return [point["key"] for point in self.json(*args, "--dry-run", **options)["points"]]

    def refusal(self, *args, **options):
        return self.umprof(*args, status=2, **options).stderr

    def test_every_built_in_study_loads_and_is_named_in_the_help(self):
        names = sorted(path.stem for path in (harness.SOURCE / "studies").glob("*.ini"))
        self.assertEqual(names, sorted(BUILT_IN))
        help_text = self.umprof("study", "--help").stdout
        for name in names:
            self.assertIn(name, help_text)
            listing = self.json("study", name, "--dry-run")
            self.assertEqual(self.keys("study", "-", stdin=listing["plan"]),
                             [point["key"] for point in listing["points"]])
        self.assertFalse(self.db.exists())

    def test_a_file_and_flags_give_the_same_points(self):
        (self.dir / "my study.ini").write_bytes(
            "\ufeffMODE = Managed , explicit\r\nN=4MiB\r\n Block = 128,256\r\n".encode("utf-16-le"))
        keys = self.keys("study", "my study.ini")
        self.assertEqual(len(keys), 4)
        self.assertEqual(keys, self.keys("run", "--mode", "managed,explicit", "--n", "1M", "--block", "128,256"))

    def test_the_listing_is_a_table_in_every_format(self):
        args = ["run", "--n", "1K,2K", "--grid", "2sm+1", "--dry-run"]
        self.assertRegex(self.umprof(*args).stdout, r"add +float +2K +explicit +256 +2sm\+1\n\n2 points")
        rows = list(csv.DictReader(io.StringIO(self.umprof(*args, "--format", "csv").stdout)))
        self.assertEqual([(row["workload"], row["n"]) for row in rows], [("add", "1K"), ("add", "2K")])

    def test_a_dot_between_thousands_is_refused(self):
        for flag, value in (("--n", "100.000"), ("--n", "1.000.000"), ("--n", "65.536"), ("--n", "1K, 4.000B"),
                            ("--n", "1.000..2.000"), ("--n", "1.000x1.000"), ("--n", "1K..8K:1.000"),
                            ("--grid", "1.000"), ("--block", "1.024"), ("--launch", "2.000/256")):
            with self.subTest(value):
                self.assertIn("without dots", self.refusal("run", flag, value, "--dry-run"))
        for value, doubtful in ("100.000K", True), ("1.500MiB", True), ("1.5M", False), ("0.250M", False):
            self.assertEqual("start of a fraction" in self.umprof("run", "--n", value, "--dry-run").stderr, doubtful)
        for value, n in ("1.5M", 3 << 19), ("0.125M", 1 << 17), ("1.000e3", 1000), ("100..100", 100):
            self.assertIn(f" n={n} ", self.keys("run", "--n", value)[0])

    def test_a_comma_that_may_be_inside_a_number_gets_a_notice(self):
        for flag, value, read in (("--n", "1,5M", "1, 5M"), ("--grid", "65,535", "65, 535"),
                                  ("--grid", "32,768", "32, 768"), ("--grid", "1,5wave", "1, 5wave"),
                                  ("--n", "2,5e6", "2, 5e6"), ("--n", "4,5 MiB", "4, 5 MiB")):
            with self.subTest(value):
                said = self.umprof("run", flag, value, "--dry-run").stderr
                self.assertIn(f'{flag}: "{value}" was read as a list of 2 values: {read}.', said)
                self.assertEqual(len(self.keys("run", flag, value)), 2)
        self.assertIn('stdin:1: grid: "65,535"',
                      self.umprof("study", "-", "--dry-run", stdin="grid = 65,535").stderr)
        self.assertIn('"65,535"', self.umprof("submit", "add", "--grid", "65,535", "--dry-run").stderr)
        for flag, value in (("--block", "64,128"), ("--grid", "64,128"), ("--n", "64,128"), ("--n", "1M,5M"),
                            ("--grid", "1,2,4"), ("--grid", "65, 535"), ("--grid", "1,auto"), ("--n", "512,1K"),
                            ("--block", "100,200"), ("--launch", "1/1,128/256")):
            self.assertEqual(self.umprof("run", flag, value, "--dry-run").stderr, "", value)

    def test_blocks_means_the_grid(self):
        for command in ["run"], ["study"], ["submit", "add"]:
            self.assertRegex(self.refusal(*command, "--blocks", "4"), r"--grid\b")
        self.assertIn('"grid"', self.refusal("study", "-", stdin="blocks = 4"))

    def test_shards_hold_each_point_once(self):
        parts = [self.keys("study", "blocks", "--shard", f"{i}/4") for i in (1, 2, 3, 4)]
        self.assertTrue(all(parts))
        self.assertEqual(sorted(sum(parts, [])), sorted(self.keys("study", "blocks")))

    def test_tuning_has_launches_to_search_for_every_sort_of_kernel(self):
        for kernel in ("add", "matrix", "reduce", "transpose"):
            self.assertGreaterEqual(len(self.keys("run", "--kernel", kernel, "--tune")), 16)

    def test_bad_input_names_its_cause(self):
        (self.dir / "bad.ini").write_text("n = 1M\n[a]\nmodes = pinned\n")
        (self.dir / "huge.ini").write_text("#" * (2 << 20))
        for args, cause in [
            (["study", "bad.ini"], 'bad.ini:3: unknown key "modes"; did you mean "mode"?'),
            (["study", "blocs"], 'did you mean "blocks"?'),
            (["study", "gone.ini"], "No such file"),
            (["study", "."], "Is a directory"),
            (["study", "huge.ini"], "1 MiB"),
            (["study", "/dev/zero"], "1 MiB"),
            (["study", "add", "size"], "one name or file"),
            (["run", "--mode", "manged"], '--mode: unknown mode "manged"; did you mean "managed"?'),
            (["run", "--threads", "8"], "umprof calls this --block"),
            (["run", "--n", "0"], "too small"),
            (["run", "--block", "128,", "256"], "commas and no spaces"),
            (["run", "--shard", "0/4"], "I from 1 to N"),
            (["run", "--tune", "--shard", "1/2"], "leave out"),
            (["run", "--managed-limit", "lots"], "not a size"),
            (["run", "--label", "last"], "last"),
            (["selftest", "--mode", "x"], "unknown mode"),
        ]:
            with self.subTest(args):
                self.assertIn(cause, self.refusal(*args))
        self.assertIn("UMPROF_MANAGED_LIMIT", self.refusal("run", env={"UMPROF_MANAGED_LIMIT": "-1"}))
        self.assertFalse(self.db.exists())

    def test_without_a_gpu_the_status_is_3_and_no_database_is_made(self):
        self.env["CUDA_VISIBLE_DEVICES"] = ""
        for command in ("study", "run", "devices", "doctor", "selftest"):
            self.assertRegex(self.umprof(command, status=3).stderr, "GPU|driver|CUDA|worker")
        self.assertIn("1025 threads", self.refusal("run", "--block", "1025"))
        self.assertFalse(self.db.exists())

    def test_an_unusable_database_is_named_and_left_alone(self):
        self.env["CUDA_VISIBLE_DEVICES"] = ""
        self.sql("CREATE TABLE recipes (name)")
        before = self.db.read_bytes()
        self.assertIn("umprof.db", self.refusal("run"))
        self.assertEqual(self.db.read_bytes(), before)


if __name__ == "__main__":
    harness.main()
