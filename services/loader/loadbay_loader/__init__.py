"""Loader: commits chunks of entries to their tables."""
