"""`python -m edged`, by which the daemon starts its child processes."""

from edged.app.cli.main import main

main(prog_name="edged")
