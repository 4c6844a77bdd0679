"""Commands that load files and follow their batches."""

import typer

commands = typer.Typer()
