"""Incidence, topology and the Laplacian solve."""
