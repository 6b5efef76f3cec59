"""The statistics of one fit to all prompts pooled."""
