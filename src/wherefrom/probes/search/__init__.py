"""The exhaustive search for every site of a probe or a primer."""
