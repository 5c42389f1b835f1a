"""Differential expression: designs, hypotheses, moderated tests, and results by locus."""
