"""The published method of Ball et al. 2016."""
