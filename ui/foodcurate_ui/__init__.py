"""The labelling web app."""
