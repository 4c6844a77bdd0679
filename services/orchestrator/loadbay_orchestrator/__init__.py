"""Orchestrator: judges each batch and sees it through to a final state."""
