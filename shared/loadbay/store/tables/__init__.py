"""The shape of a table, from its migrations or the catalog, and whether a store fits it."""
