"""Formats the result of each workflow as text. The CLI imports these at start-up, so they stay light."""
