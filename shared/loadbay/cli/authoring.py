"""Commands for writing a package. None needs a server or a secret."""

import typer

commands = typer.Typer()
