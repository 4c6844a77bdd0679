"""Files that arrive by themselves, in a folder or on a topic."""
