"""Collecting comparisons: what to ask next, and asking a judge."""
