"""Parquet files, read as tables with a header."""
