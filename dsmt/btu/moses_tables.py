"""Moses' text tables, in and out."""

from dsmt.btu.moses_reader import read_table
from dsmt.btu.moses_writer import write_table

__all__ = ["read_table", "write_table"]
