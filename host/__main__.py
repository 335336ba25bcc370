"""`python -m host` is the `teamcue` command."""

from host.cli import main

main()
