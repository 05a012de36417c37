"""Evaluation of models on held-out photos, on outside photos, and across versions of the dataset."""
