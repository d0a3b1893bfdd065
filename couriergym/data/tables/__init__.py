"""Users' tables: CSV and its kin, Excel workbooks and Parquet."""

from couriergym.data.tables.table import read_table

__all__ = ["read_table"]
