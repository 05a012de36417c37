"""Importing existing datasets, and photos uploaded through the app."""
