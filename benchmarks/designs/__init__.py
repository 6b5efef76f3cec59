"""Simulated data with a known truth, which the tests, the studies and the timings share."""
