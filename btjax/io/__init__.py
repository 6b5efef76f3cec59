"""Sources to tables, and tables of results to files and frames. Only this knows DuckDB."""
