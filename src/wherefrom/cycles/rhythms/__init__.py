"""Rhythms of a known length, and how they differ between conditions."""
