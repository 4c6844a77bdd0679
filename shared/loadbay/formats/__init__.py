"""Bytes to typed, checked records."""
