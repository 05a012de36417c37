"""The audit's checks, which read a curated temporary project that holds the dataset's files."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from foodcurate.core.splits import SPLITS
from foodcurate.curation.groups import find_connected_components
from foodcurate.experiments.audit.findings import ClassCount, DatasetFile, JunkFinding, LabelIssue, SplitLeak
from foodcurate.inference.label_issues import find_label_issues
from foodcurate.storage import curation, photos
from foodcurate.storage.workspace import Workspace


class DatasetAuditor:
    """Runs each check on `files`, whose photos have been curated in `workspace`."""

    def __init__(self, workspace: Workspace, files: Sequence[DatasetFile]) -> None:
        with workspace.read() as catalog:
            photo_ids = photos.load_photo_ids(catalog)
            rows = curation.load_group_members(catalog, range(len(photo_ids)))
            links = curation.load_links(catalog)
        self._workspace, self._files = workspace, files
        self._row_by_id = {photo_ids[photo_index]: row for photo_index, row in rows.items()}
        self._canonical_index_by_id = {
            photo_id: row["serial"] if row["duplicate_of"] is None else row["duplicate_of"]
            for photo_id, row in self._row_by_id.items()
        }
        scenes = find_connected_components((link["first"], link["second"]) for link in links)
        self._scene_index_by_id = self._canonical_index_by_id | {
            photo_ids[photo_index]: scene[0] for scene in scenes for photo_index in scene
        }

    def find_duplicate_groups(self) -> list[list[DatasetFile]]:
        """Return the groups of files that have the same canonical photo, the largest first."""
        return _group_files(self._files, self._canonical_index_by_id)

    def find_label_conflicts(self) -> list[list[DatasetFile]]:
        """Return the duplicate groups that have more than one label."""
        return [
            files
            for files in self.find_duplicate_groups()
            if len({file.label for file in files} - {None}) > 1
        ]

    def find_split_leaks(self) -> list[SplitLeak]:
        """Return the groups of duplicates or same-scene photos that span more than one split."""
        return [
            SplitLeak("copies" if self._count_distinct_photos(files) == 1 else "shots of one scene", files)
            for files in _group_files(self._files, self._scene_index_by_id)
            if len({file.split for file in files} - {None}) > 1
        ]

    def find_junk(self) -> list[JunkFinding]:
        """Return the files suspected to be junk, with confident detections first."""
        findings = [
            JunkFinding(file, row["suspected_junk_reason"], row["is_junk"])
            for file in self._files
            if (row := self._row_by_id[file.id])["suspected_junk_reason"]
        ]
        return sorted(findings, key=lambda finding: (not finding.sure, finding.reason))

    def find_label_issues(self) -> list[LabelIssue] | None:
        """Return the files that out-of-fold predictions contradict, or None with fewer than two labels.

        Duplicates with conflicting labels are reported by `find_label_conflicts` instead.
        """
        with self._workspace.read() as catalog:
            if len({row["label"] for row in photos.load_labelled_photos(catalog)}) < 2:
                return None
        files_by_canonical_index = defaultdict(list)
        for file in self._files:
            files_by_canonical_index[self._canonical_index_by_id[file.id]].append(file)
        return [
            LabelIssue(file, row["suggestion"], row["label_probability"])
            for row in find_label_issues(self._workspace, len(self._files), only_likely_wrong=True)
            for file in files_by_canonical_index[self._canonical_index_by_id[row["id"]]]
            if file.label
        ]

    def count_photos_by_class(self) -> dict[str, ClassCount]:
        """Return the photo counts of each label, the largest class first."""
        files_by_label = defaultdict(list)
        for file in self._files:
            if file.label:
                files_by_label[file.label].append(file)
        return {
            label: ClassCount(len(files), self._count_distinct_photos(files), count_files_by_split(files))
            for label, files in sorted(files_by_label.items(), key=lambda item: (-len(item[1]), item[0]))
        }

    def _count_distinct_photos(self, files: Iterable[DatasetFile]) -> int:
        return len({self._canonical_index_by_id[file.id] for file in files})


def count_files_by_split(files: Iterable[DatasetFile]) -> dict[str, int]:
    """Return the number of `files` in each non-empty split, in the order of `SPLITS`."""
    counts = Counter(file.split for file in files)
    return {split: counts[split] for split in SPLITS if counts[split]}


def _group_files(files: Iterable[DatasetFile], group_by_id: Mapping[str, int]) -> list[list[DatasetFile]]:
    """Return the groups with more than one file, the largest first."""
    groups = defaultdict(list)
    for file in files:
        groups[group_by_id[file.id]].append(file)
    return sorted((group for group in groups.values() if len(group) > 1), key=len, reverse=True)
