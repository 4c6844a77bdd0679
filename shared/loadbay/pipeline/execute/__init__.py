"""Runs a plan over a batch, up to its verdict. Start at `judge`."""
