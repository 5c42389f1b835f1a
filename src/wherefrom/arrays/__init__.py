"""Expression arrays, from the intensities of their cells to expression and a verdict on each."""
