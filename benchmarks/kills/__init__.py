"""Kills commands at random times, and checks that no data is lost."""
