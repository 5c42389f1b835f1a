"""Expression arrays, from intensities to differential expression."""
