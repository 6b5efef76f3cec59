"""Frozen results by name, and their forms as JSON and as tables. None does not apply."""
