"""Loadbay checks batch files and loads them into PostgreSQL."""
