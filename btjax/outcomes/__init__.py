"""The kinds of outcome, each of which turns its table into evidence."""
