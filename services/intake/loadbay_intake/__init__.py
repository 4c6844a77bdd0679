"""Intake: authenticates an upload, makes it durable, and answers with its verdict."""
