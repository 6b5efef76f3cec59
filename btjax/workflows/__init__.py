"""The functions that start from a table. Each is a page of calls, and holds no formula."""
