"""Gene lists, gene sets, motifs and networks."""
