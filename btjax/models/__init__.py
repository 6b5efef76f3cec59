"""The likelihoods, and votes simulated from them."""
