"""The preloaded library, between a program and a driver whose calls return their own numbers."""

import subprocess

from harness import BUILD, Case, main


class Calls(Case):
    def answers(self, **variables):
        self.env["ASAN_OPTIONS"] += ":verify_asan_link_order=0"
        done = subprocess.run([BUILD / "tests/preload/preload_program"], env={**self.env, **variables},
                              capture_output=True, text=True, check=True)
        return {name: int(value) for name, value in map(str.split, done.stdout.splitlines())}

    def test_a_hook_gets_its_own_signature_however_it_is_found(self):
        self.assertEqual(
            self.answers(LD_PRELOAD=str(BUILD / "lib/umprof/libumprof-preload.so")),
            {"unhooked": 5, "set": 1, "early": 15, "linked": 15, "dlsym": 15, "future": 6, "old": 1, "new": 12,
             "stream0": 3, "stream1": 14, "chained": 25, "missing": 1, "next": 1})

    def test_compared_runs_get_the_same_numbers_from_random_device(self):
        self.env["ASAN_OPTIONS"] += ":verify_asan_link_order=0"
        self.env["LD_PRELOAD"] = str(BUILD / "lib/umprof/libumprof-preload.so")

        def numbers(**variables):
            return subprocess.check_output([BUILD / "tests/preload/preload_seeded"], env={**self.env, **variables}).split()

        first = numbers(UMPROF_SEED_TIME="1")
        self.assertEqual(numbers(UMPROF_SEED_TIME="1"), first)
        self.assertEqual(len({*first, *numbers(UMPROF_SEED_TIME="2"), *numbers(), *numbers()}), 8)

    def test_a_hook_says_when_the_library_is_absent(self):
        answers = self.answers()
        self.assertEqual((answers["set"], answers["linked"]), (0, 5))


if __name__ == "__main__":
    main()
