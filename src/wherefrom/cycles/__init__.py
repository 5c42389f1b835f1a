"""Cycle genes and replicated time courses (Lin et al. 2004)."""
