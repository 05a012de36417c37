"""Result types of `check` and `backup`. Their field names are keys of `--json`."""

from dataclasses import dataclass, field

from foodcurate.core.display import Displayable


@dataclass
class CheckResult(Displayable):
    """The findings and repairs of `check`. If `dry_run`, the repairs are those that it would make."""

    dry_run: bool
    photos: int = 0
    labels: int = 0  # Events in the label log.
    put_back: list[str] = field(default_factory=list)  # Ids of the photos restored from another location.
    lost: dict[str, list[str]] = field(default_factory=dict)  # Origins of each excluded, unrestorable photo.
    thumbnails: int = 0  # Thumbnails recreated.
    vectors: int = 0  # Embeddings recomputed.
    leftovers: int = 0  # Temporary files and directories deleted.
    unrecorded: list[str] = field(default_factory=list)  # Paths of photo files that are not in the catalog.
    problems: list[str] = field(default_factory=list)  # Errors that need manual repair.

    @property
    def is_healthy(self) -> bool:
        """Whether no photo or record remains corrupt or missing."""
        return not (self.lost or self.problems or (self.dry_run and self.put_back))


@dataclass(frozen=True)
class BackupResult(Displayable):
    """The contents of a finished backup."""

    path: str
    photos: int
    copied: int  # Photos that the backup did not have.
    labels: int
    models: int
    missing: list[str]  # Ids of the photos that are intact neither in the project nor in the backup.
    damaged: dict[str, str]  # The error of each other file that was not copied, by its relative path.
