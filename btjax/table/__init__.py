"""The table that every source becomes, and how to select, pool and merge it."""
