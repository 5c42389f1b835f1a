"""Change within a population: the mixing model, with profiles that may differ between two groups."""
