"""Simulated studies with planted truth."""
