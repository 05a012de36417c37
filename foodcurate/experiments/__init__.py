"""Studies of a dataset: comparisons, simulations and audits."""
