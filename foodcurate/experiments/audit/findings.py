"""Result types of an audit. Their field names are keys of `--json`."""

from collections import Counter
from dataclasses import dataclass

from foodcurate.core.display import Displayable
from foodcurate.core.formatting import format_count
from foodcurate.core.splits import SPLITS

_TOO_FEW_CLASSES = "not checked, for want of two labelled classes"


@dataclass(frozen=True)
class DatasetFile:
    """A readable photo file, with one of its labels."""

    path: str  # Relative to the audited directory.
    id: str
    label: str | None
    split: str | None


@dataclass(frozen=True)
class SplitLeak:
    """Files of one photo or scene that are in more than one split."""

    kind: str  # "copies", or "shots of one scene".
    files: list[DatasetFile]

    @property
    def leaked_files(self) -> list[DatasetFile]:
        """The held-out files whose photo or scene is also in an earlier split of `SPLITS`."""
        first_split_index = min(SPLITS.index(file.split) for file in self.files if file.split)
        return [file for file in self.files if file.split and SPLITS.index(file.split) > first_split_index]


@dataclass(frozen=True)
class LabelIssue:
    """A file whose label is probably wrong."""

    file: DatasetFile
    looks_like: str  # The predicted label.
    label_probability: float


@dataclass(frozen=True)
class JunkFinding:
    """A file that is suspected to be junk."""

    file: DatasetFile
    reason: str
    sure: bool  # Whether the detection is confident.


@dataclass(frozen=True)
class ClassCount:
    """The photo counts of one class."""

    photos: int
    distinct: int  # With each duplicate group counted once.
    splits: dict[str, int]


@dataclass(frozen=True)
class AuditResult(Displayable):
    """The findings of all checks."""

    folder: str
    report: str
    photos: int
    splits: dict[str, int]
    classes: dict[str, ClassCount]  # The largest first.
    leaks: list[SplitLeak]
    conflicts: list[list[DatasetFile]]  # Duplicate groups with different labels.
    suspects: list[LabelIssue] | None  # None with fewer than two distinct labels.
    copies: list[list[DatasetFile]]  # Duplicate groups.
    junk: list[JunkFinding]
    unreadable: dict[str, str]  # The error, by path.
    lacking: list[str]  # Each "split/class" that has no photo.

    @property
    def headlines(self) -> dict[str, str]:
        """A one-line summary of each check, by its title."""
        surplus_count = sum(len(files) - 1 for files in self.copies)
        confident_junk_count = sum(finding.sure for finding in self.junk)
        return {
            "Leaks": self._summarise_leaks(),
            "Conflicting labels": f"{format_count(len(self.conflicts), 'photo')} "
            "filed under more than one class",
            "Likely wrong labels": _TOO_FEW_CLASSES
            if self.suspects is None
            else format_count(len(self.suspects), "photo"),
            "Copies": f"{format_count(surplus_count, 'surplus file')} ({surplus_count / self.photos:.1%}), "
            f"in {format_count(len(self.copies), 'group')}",
            "Junk": f"{format_count(confident_junk_count, 'photo')}, "
            f"{len(self.junk) - confident_junk_count:,} more in doubt, "
            f"and {format_count(len(self.unreadable), 'unreadable file')}",
            "Balance": self._summarise_balance(),
        }

    def _summarise_leaks(self) -> str:
        if len(self.splits) < 2:
            return "not checked, since the photos are not in two splits or more"
        leak_counts = Counter(file.split for leak in self.leaks for file in leak.leaked_files)
        phrases = (
            f"{leak_counts[split]:,} of {photo_count:,} {split} photos "
            f"({leak_counts[split] / photo_count:.1%})"
            for split, photo_count in list(self.splits.items())[1:]
        )
        summary = f"{' and '.join(phrases)} are also in another split"
        if unassigned_count := self.photos - sum(self.splits.values()):
            summary += f"; not checked for {format_count(unassigned_count, 'photo')} in no known split"
        return summary

    def _summarise_balance(self) -> str:
        if len(self.classes) < 2:
            return _TOO_FEW_CLASSES
        (largest_class, largest), *_, (smallest_class, smallest) = self.classes.items()
        summary = (
            f"{largest.photos / smallest.photos:.1f} to 1, from {largest.photos:,} photos of {largest_class} "
            f"to {smallest.photos:,} of {smallest_class}"
        )
        if self.lacking:
            summary += f"; a class is missing from a split in {format_count(len(self.lacking), 'case')}"
        return summary
