"""Fitting the hybridisation model to measured intensities."""
