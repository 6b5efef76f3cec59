"""Statistics across prompts and voters, on NumPy arrays. They know no names and no words."""
