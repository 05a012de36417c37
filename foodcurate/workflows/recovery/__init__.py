"""Checking a project, repairing it, and backing it up."""
