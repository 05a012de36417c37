"""Retraining: fine-tuning, evaluation and promotion of a project's classifier."""
