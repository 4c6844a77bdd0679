"""CSV and fixed-width files that mix several types of record."""
