"""Assigning genes to cell populations (Ball et al. 2016)."""
