"""The compiled programs that the workflows run: pure functions, put together."""
