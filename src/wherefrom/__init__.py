"""Where did a signal in bulk expression data come from?"""
