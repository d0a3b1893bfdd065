"""Generated days, with their buildings and addresses."""
