"""Repeat loci and locus-specific probes (Becker et al. 2017)."""
