"""Ragged prompts to padded chunks, through compiled functions, and back."""
