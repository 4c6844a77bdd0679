"""Text whose columns are found by their positions."""
