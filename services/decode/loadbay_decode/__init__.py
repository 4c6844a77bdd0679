"""Decode: turns uploaded bytes into chunks of typed, checked records."""
