"""Types and helpers that do not depend on a project."""
