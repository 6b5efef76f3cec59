"""Null laws, statistics, effects and verdicts."""
