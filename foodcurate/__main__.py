"""The entry point of `python -m foodcurate`."""

from foodcurate.cli.main import main

main()
