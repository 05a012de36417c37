"""The project directory: its catalog, photo files and vector files. All SQL is in this package."""
