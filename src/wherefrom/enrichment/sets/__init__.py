"""What the genes of a list have in common."""
