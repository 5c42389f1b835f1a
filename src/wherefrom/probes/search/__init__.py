"""The exhaustive search for every site within two edits of a probe."""
