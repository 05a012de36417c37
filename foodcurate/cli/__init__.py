"""The command line, with a module per command. Each parses arguments, calls `Project` and prints."""
