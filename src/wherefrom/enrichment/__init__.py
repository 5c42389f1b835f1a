"""Gene-set enrichment and regulator networks."""
