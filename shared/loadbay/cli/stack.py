"""Commands that start and stop the local stack."""

import typer

commands = typer.Typer()
