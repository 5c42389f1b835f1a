"""From target regions to probesets: tiling, judging probes, and choosing the best set."""
