"""Affymetrix's scans, layouts and annotation."""
