"""Parsers for downloaded documents. None of them makes a request."""
