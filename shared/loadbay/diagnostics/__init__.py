"""Findings about a package, each with a stable code and a position."""
