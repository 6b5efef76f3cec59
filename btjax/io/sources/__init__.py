"""From bytes to cells: files and frames, as tables of text that DuckDB can query."""
