"""Which populations a gene is high in, and which low."""
