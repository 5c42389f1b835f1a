"""Genes that follow a cycle, and clusters of replicated time courses."""
