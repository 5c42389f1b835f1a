"""One function per command: files or frames in, a result out."""
