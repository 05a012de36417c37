"""Audits any dataset for leaks, label errors, duplicates, junk and imbalance, without a project."""
