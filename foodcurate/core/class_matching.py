"""Matches the entries of an edited `[classes]` table to the stored class identities."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count

from foodcurate.core.classes import normalise_name
from foodcurate.core.config import ClassEntry


@dataclass(frozen=True)
class ClassRecord:
    """The identity of a class or group: a row of the `classes` table. The field names are stored."""

    id: int
    name: str
    export_index: int | None = None
    merged_into: int | None = None
    removed: bool = False
    missing: bool = False  # It has labels, but was deleted from foodcurate.toml by hand.

    @property
    def is_listed(self) -> bool:
        """Whether foodcurate.toml has an entry for the class."""
        return self.merged_into is None and not self.removed and not self.missing


@dataclass(frozen=True)
class ClassMatch:
    """The records after an edit, and the renames that no alias or former name declared."""

    records: list[ClassRecord]
    inferred_renames: dict[str, str]  # The old name by new name.


def match_classes(
    records: Sequence[ClassRecord],
    previous_entries: Mapping[str, ClassEntry],
    entries: Mapping[str, ClassEntry],
    protected_ids: Collection[int],
) -> ClassMatch:
    """Return `records` updated for the edit from `previous_entries` to `entries`.

    Only a class in `protected_ids` is renamed by its position, or becomes `missing` instead of `removed`.
    """
    names_by_key = {normalise_name(name): name for name in entries}
    owners_by_key = {
        normalise_name(spelling): name
        for name, entry in entries.items()
        for spelling in (*entry.former_names, *entry.aliases)
    }
    active_records = [record for record in records if record.is_listed or record.missing]
    listed_keys = {normalise_name(record.name) for record in records if record.is_listed}
    new_names = {name for key, name in names_by_key.items() if key not in listed_keys}

    predecessors: dict[str, list[ClassRecord]] = defaultdict(list)
    unmatched_records = {}
    for record in active_records:
        key = normalise_name(record.name)
        # A new entry that has the name as a former name outranks another class that reuses the name.
        owner = owners_by_key.get(key)
        if successor := (owner if owner in new_names else names_by_key.get(key, owner)):
            predecessors[successor].append(record)
        elif record.is_listed:
            unmatched_records[record.name] = record

    unmatched_names = new_names - predecessors.keys()
    protected_names = {name for name, record in unmatched_records.items() if record.id in protected_ids}
    renames = _infer_renames(previous_entries, entries, unmatched_records, unmatched_names, protected_names)
    for new_name, old_name in renames.items():
        predecessors[new_name].append(unmatched_records[old_name])

    updated_records = {record.id: record for record in records} | {
        record.id: replace(record, missing=record.id in protected_ids, removed=record.id not in protected_ids)
        for record in active_records
    }
    # Restoring an entry restores its class, unless another class still has its name as a former name.
    restorable_records = {
        key: record
        for record in records
        if (key := normalise_name(record.name)) not in owners_by_key
        and (record.removed or record.merged_into is not None)
    }
    new_ids = count(max(updated_records, default=0) + 1)
    for name in entries:
        target, *sources = sorted(
            predecessors[name], key=lambda record: _rank_predecessor(record, name, protected_ids)
        ) or [restorable_records.get(normalise_name(name)) or ClassRecord(next(new_ids), name)]
        updated_records[target.id] = ClassRecord(target.id, name, target.export_index)
        for source in sources:
            updated_records[source.id] = ClassRecord(source.id, source.name, source.export_index, target.id)
    return ClassMatch(_flatten_merges(updated_records), renames)


def _rank_predecessor(record: ClassRecord, name: str, protected_ids: Collection[int]) -> tuple[int, int]:
    """Return a sort key that is lowest for the record whose identity the entry `name` keeps."""
    is_same_name = normalise_name(record.name) == normalise_name(name)
    if is_same_name and (record.id in protected_ids or record.export_index is not None):
        return 0, record.id
    # An unused class that adopts a missing one completes a rename.
    return (1 if record.missing else 2 if is_same_name else 3), record.id


def _infer_renames(
    previous_entries: Mapping[str, ClassEntry],
    entries: Mapping[str, ClassEntry],
    old_names: Collection[str],
    new_names: Collection[str],
    protected_names: Collection[str],
) -> dict[str, str]:
    """Return the one of `old_names` that each of `new_names` unambiguously replaces.

    Either the new name was its alias or former name, or only the key of its entry has changed.
    """
    new_names_by_key, renames = {normalise_name(name): name for name in new_names}, {}
    for old_name in old_names:
        entry = previous_entries.get(old_name, ClassEntry())
        keys = new_names_by_key.keys() & map(normalise_name, (*entry.aliases, *entry.former_names))
        if len(keys) == 1:
            renames[new_names_by_key[keys.pop()]] = old_name
    declared_names = set(renames.values())
    new_runs = _group_by_preceding_name(entries, previous_entries)
    for preceding_name, old_run in _group_by_preceding_name(previous_entries, entries).items():
        match old_run, new_runs.get(preceding_name):
            case [old_name], [new_name] if (
                old_name in protected_names
                and old_name not in declared_names
                and new_name in new_names
                and entries[new_name].aliases == previous_entries[old_name].aliases
            ):
                renames.setdefault(new_name, old_name)
    return renames


def _group_by_preceding_name(names: Iterable[str], other_names: Collection[str]) -> dict[str, list[str]]:
    """Return each run of `names` that `other_names` lacks, keyed by the shared name before it, or ""."""
    runs: dict[str, list[str]] = {}
    preceding_name = ""
    for name in names:
        if name in other_names:
            preceding_name = name
        else:
            runs.setdefault(preceding_name, []).append(name)
    return runs


def _flatten_merges(records: Mapping[int, ClassRecord]) -> list[ClassRecord]:
    """Return `records` with each `merged_into` pointing past a target that has just been merged itself."""
    return [
        replace(record, merged_into=records[record.merged_into].merged_into or record.merged_into)
        if record.merged_into
        else record
        for record in records.values()
    ]
