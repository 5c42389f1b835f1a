"""Regions, repeats and oligonucleotides."""
