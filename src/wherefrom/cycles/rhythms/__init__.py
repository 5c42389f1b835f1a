"""Rhythms of a known length."""
