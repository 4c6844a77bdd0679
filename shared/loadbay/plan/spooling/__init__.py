"""Frames that wait on disk, so that memory does not grow with the file."""
