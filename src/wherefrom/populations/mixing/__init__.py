"""The mixing model: log y = level + log(shares · profile) + noise that is correlated across samples."""
