"""Which transcription factors could drive a list."""
