"""Maximum likelihood: one objective, one loop, and its derivative."""
