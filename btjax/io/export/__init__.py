"""Writing: tables of results to files and frames, whole or not at all."""
