"""The result of checking a project's labels after an import."""

from dataclasses import dataclass


@dataclass(frozen=True)
class LabelCheck:
    """The field names are keys of `--json`."""

    suspects: int | None  # Training labels that look wrong, or None until the next `curate` checks them.
