"""Platform evaluation on two RNAs and their mixtures."""
