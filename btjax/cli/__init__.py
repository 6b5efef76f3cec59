"""The commands: arguments in, one library call, exit status."""
