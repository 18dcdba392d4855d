"""Every command, flag, JSON field, CSV column and view column of each release is still there."""

import pathlib

import harness
import interface


class Interface(harness.Case):
    def test_nothing_of_a_release_is_gone(self):
        now = interface.listing(harness.BUILD)
        listings = sorted(pathlib.Path(__file__).parent.glob("interface-*.txt"))
        self.assertTrue(listings)
        for listing in listings:
            with self.subTest(listing.name):
                promised = {line for line in listing.read_text().splitlines()
                            if harness.STANDIN.exists() or not line.startswith("gpu ")}
                self.assertEqual(sorted(promised - now), [])


if __name__ == "__main__":
    harness.main()
