"""Results for people: the report page, terminal tables and TensorBoard."""
