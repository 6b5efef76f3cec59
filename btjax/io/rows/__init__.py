"""From cells to counts: checking each row, reading its outcome, and summing by pair or ballot."""
