"""Which comparisons to collect, and how many votes."""
