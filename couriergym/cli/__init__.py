"""The `couriergym` command: a thin layer over the Python functions."""
