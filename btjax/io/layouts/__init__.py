"""Recognition: which columns of a table hold the responses, the outcome and the prompt."""
