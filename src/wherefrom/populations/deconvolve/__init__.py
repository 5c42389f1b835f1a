"""Composition from bulk expression and a reference."""
