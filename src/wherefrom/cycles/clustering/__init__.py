"""Clusters of replicated time courses."""
