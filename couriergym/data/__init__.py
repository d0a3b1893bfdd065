"""Reads and writes users' files. Each module imports only the libraries that its format needs."""
