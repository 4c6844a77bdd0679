"""The fleet's own state in PostgreSQL: batches, their reports, and deployments."""
