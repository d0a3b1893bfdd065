"""The built-in dispatchers."""
