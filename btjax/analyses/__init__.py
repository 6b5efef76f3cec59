"""What explains a verdict, or follows from it. Each `Analysis` has a file."""
