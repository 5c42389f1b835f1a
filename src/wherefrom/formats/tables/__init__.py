"""Tables as people save them, and the tables of expression, samples and composition."""
