"""Simulates labelling from existing labels, to measure accuracy against labelling effort."""
