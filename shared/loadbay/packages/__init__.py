"""A package's folder and archive, compiled and checked as a whole."""
