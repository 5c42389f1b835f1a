"""Statistics shared between methods."""
