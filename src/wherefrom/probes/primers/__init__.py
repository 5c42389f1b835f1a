"""Primer pairs for qPCR that amplify one locus and nothing else in the genome."""
