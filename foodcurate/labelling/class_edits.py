"""Edits of the class list that preserve every label."""

import uuid
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from foodcurate.core.annotations import Annotation
from foodcurate.core.classes import ClassList, normalise_name
from foodcurate.core.config import ClassEntry, build_class_list, write_classes
from foodcurate.core.errors import FoodcurateError
from foodcurate.storage import class_registry, class_sync, labels
from foodcurate.storage.catalog import Catalog
from foodcurate.storage.workspace import Workspace

MAX_DESCRIBED_CLASSES = 5

type ClassEntries = dict[str, ClassEntry]
type ClassEdit = Callable[[ClassEntries], ClassEntries]


@dataclass(frozen=True)
class ClassChange:
    """An edit that was applied or undone."""

    number: int | None  # In the log of class edits, or None if nothing has changed.
    description: str
    unlabelled_count: int  # The photos that have lost their label, because its class has become a group.
    example_request: str | None = None  # The request id of the example photos' labels.


@dataclass(frozen=True)
class ClassExamples:
    """Photos of the project that `annotator` gives as examples of `class_name`."""

    class_name: str
    photo_ids: Sequence[str]
    annotator: str


def apply_edit(workspace: Workspace, edit: ClassEdit, examples: ClassExamples | None = None) -> ClassChange:
    """Apply `edit` to the config file and the catalog, and label `examples` in the same transaction.

    `edit` may remove only classes that have no labels.
    """
    with workspace.write() as catalog:
        config = workspace.load_config()
        entries = edit(dict(config.classes))
        classes = build_class_list(entries)
        if not classes.names:
            raise FoodcurateError("A project needs at least one class.")
        example_label = resolve_example_label(classes, examples.class_name) if examples else ""
        number, unlabelled_count, request_id = None, 0, None
        if entries != config.classes:
            removed_names = [name for name in config.classes if not classes.find_label_or_group(name)]
            class_sync.validate_unlabelled(catalog, removed_names)
            _validate_no_missing_successor(catalog, config.classes.keys() - entries.keys(), classes)
            group_count = class_registry.count_group_labels(catalog)
            write_classes(workspace.config_path, entries)
            class_sync.sync_classes(catalog, workspace.config_path, removed_names=removed_names)
            number = class_sync.get_edit_number(catalog)
            unlabelled_count = max(0, class_registry.count_group_labels(catalog) - group_count)
        if examples:
            request_id = _get_example_request_id(number) if number else uuid.uuid4().hex
            annotations = [Annotation(photo_id, example_label) for photo_id in examples.photo_ids]
            labels.append_annotations(catalog, annotations, request_id, examples.annotator, "selection")
    return ClassChange(number, _describe_change(config.classes, entries), unlabelled_count, request_id)


def resolve_example_label(classes: ClassList, raw_name: str) -> str:
    """Return the class that `raw_name` names. Raise if it is a group, which cannot be a label."""
    if (label := classes.find_label(raw_name)) is None:
        raise FoodcurateError(f"{raw_name!r} is a group. Give the examples to one of the classes under it.")
    return label


def _get_example_request_id(edit_number: int | None) -> str:
    return f"class edit {edit_number}"


def _validate_no_missing_successor(
    catalog: Catalog, previous_names: Iterable[str], classes: ClassList
) -> None:
    """Raise if a labelled class would take the name of one that was deleted by hand, which merges the two."""
    records = class_registry.load_class_records(catalog)
    missing_keys = {normalise_name(record.name) for record in records if record.missing}
    for name in previous_names:
        successor = classes.find_label_or_group(name) or ""
        if normalise_name(successor) in missing_keys and class_registry.count_labels_by_class(catalog).get(
            name
        ):
            raise FoodcurateError(
                f"{successor!r} names a labelled class that is missing from foodcurate.toml. "
                "Restore its entry, then merge the two classes or rename one."
            )


def undo_change(workspace: Workspace, number: int | None = None) -> ClassChange:
    """Revert the latest edit that is not undone, and return it. If `number` is given, it must be that one."""
    with workspace.write() as catalog:
        config, latest_number = workspace.load_config(), class_sync.get_edit_number(catalog)
        if number not in (None, latest_number):
            raise FoodcurateError("The classes have changed again since, so this cannot be undone.")
        group_count = class_registry.count_group_labels(catalog)
        labels.undo_request(catalog, _get_example_request_id(latest_number))
        class_sync.undo_latest_edit(catalog, workspace.config_path)
        unlabelled_count = max(0, class_registry.count_group_labels(catalog) - group_count)
        description = _describe_change(workspace.load_config().classes, config.classes)
    return ClassChange(latest_number, description, unlabelled_count)


def build_add_edit(name: str, **settings: Any) -> ClassEdit:
    """Return an edit that adds the class `name`, with the `settings` that `build_update_edit` takes."""

    def add_class(entries: ClassEntries) -> ClassEntries:
        if normalise_name(name) in map(normalise_name, entries):
            raise FoodcurateError(f"{name!r} is a class already.")
        other_entries = {class_name: _release_alias(entry, name) for class_name, entry in entries.items()}
        return build_update_edit(name.strip(), **settings)(other_entries | {name.strip(): ClassEntry()})

    return add_class


def build_update_edit(
    name: str, *, add_aliases: Sequence[str] = (), drop_aliases: Sequence[str] = (), **settings: Any
) -> ClassEdit:
    """Return an edit that sets the `aliases`, `description`, `parent` or `target` of the class `name`."""

    def update_class(entries: ClassEntries) -> ClassEntries:
        class_name = _resolve_class_name(entries, name)
        entry = _update_entry(entries[class_name], **settings)
        aliases = [*_remove_aliases(entry.aliases, *add_aliases, *drop_aliases), *add_aliases]
        parent = _resolve_class_name(entries, entry.parent) if entry.parent else None
        return entries | {class_name: _update_entry(entry, aliases=aliases, parent=parent)}

    return update_class


def build_rename_edit(old_name: str, new_name: str) -> ClassEdit:
    """Return an edit that renames a class. `old_name` becomes a former name."""
    new_name = new_name.strip()

    def rename_class(entries: ClassEntries) -> ClassEntries:
        class_name = _resolve_class_name(entries, old_name)
        used_keys = {
            normalise_name(spelling)
            for name, entry in entries.items()
            if name != class_name
            for spelling in (name, *entry.aliases)
        }
        if normalise_name(new_name) in used_keys:
            raise FoodcurateError(f"{new_name!r} names another class. To combine the two, merge them.")
        renamed_entry = _update_entry(
            entries[class_name],
            aliases=_remove_aliases(entries[class_name].aliases, new_name),
            former_names=_remove_aliases([*entries[class_name].former_names, class_name], new_name),
        )
        other_entries = _remove_entry(entries, class_name, new_parent=new_name) | {new_name: renamed_entry}
        names = (new_name if name == class_name else name for name in entries)
        return {name: other_entries[name] for name in names}

    return rename_class


def build_upsert_edit(name: str, previous_name: str | None, **settings: Any) -> ClassEdit:
    """Return an edit that updates `previous_name` and renames it to `name`, or adds `name` if it is None."""
    if previous_name is None:
        return build_add_edit(name, **settings)
    update_class = build_update_edit(previous_name, **settings)
    if name == previous_name:
        return update_class
    return lambda entries: build_rename_edit(previous_name, name)(update_class(entries))


def build_merge_edit(source_name: str, target_name: str) -> ClassEdit:
    """Return an edit that makes `source_name` and its aliases into former names of `target_name`."""

    def merge_classes(entries: ClassEntries) -> ClassEntries:
        source, target = _resolve_class_name(entries, source_name), _resolve_class_name(entries, target_name)
        _validate_merge(build_class_list(entries), source, target)
        source_spellings = [source, *entries[source].aliases, *entries[source].former_names]
        former_names = [*entries[target].former_names, *source_spellings]
        merged_entry = _update_entry(entries[target], former_names=former_names)
        return _remove_entry(entries, source, new_parent=target) | {target: merged_entry}

    return merge_classes


def build_remove_edit(name: str) -> ClassEdit:
    """Return an edit that removes the class `name`, which must have no labels. Its children move up."""

    def remove_class(entries: ClassEntries) -> ClassEntries:
        class_name = _resolve_class_name(entries, name)
        return _remove_entry(entries, class_name, new_parent=entries[class_name].parent)

    return remove_class


def _describe_change(before: ClassEntries, after: ClassEntries) -> str:
    """Return a phrase for the edit from `before` to `after`, such as "renamed 'chole' to 'chana'"."""
    classes, phrases, successors = build_class_list(after), [], set()
    for name in before:
        if name in after:
            continue
        if (successor := classes.find_label_or_group(name)) is None:
            phrases.append(f"removed {name!r}")
        elif successor in before:
            phrases.append(f"merged {name!r} into {successor!r}")
        else:
            phrases.append(f"renamed {name!r} to {successor!r}")
        successors.add(successor)
    phrases += [f"added {name!r}" for name in after if name not in before and name not in successors]
    phrases = phrases or [f"changed {name!r}" for name in after if after[name] != before[name]]
    omitted_count = len(phrases[MAX_DESCRIBED_CLASSES:])
    description = ", ".join(phrases[:MAX_DESCRIBED_CLASSES]) or "changed no entry"
    return description + (f" and {omitted_count:,} more" if omitted_count else "")


def _release_alias(entry: ClassEntry, name: str) -> ClassEntry:
    """Return `entry` with its alias `name`, if any, as a former name, which a new class may take."""
    aliases = _remove_aliases(entry.aliases, name)
    if aliases == entry.aliases:
        return entry
    return _update_entry(entry, aliases=aliases, former_names=[*entry.former_names, name])


def _validate_merge(classes: ClassList, source: str, target: str) -> None:
    if source == target or source in classes.get_ancestors(target):
        raise FoodcurateError(f"{source!r} cannot be merged into itself, or into a class under it.")
    is_only_child = [name for name, parent in classes.parents.items() if parent == target] == [source]
    if (source in classes.groups) != (target in classes.groups) and not is_only_child:
        raise FoodcurateError(
            f"Only one of {source!r} and {target!r} is a group. Merge two labels, or two groups."
        )


def _resolve_class_name(entries: ClassEntries, raw_name: str) -> str:
    classes = build_class_list(entries)
    class_name = classes.find_label_or_group(raw_name)
    if class_name is None or class_name not in entries:
        raise FoodcurateError(f"There is no class {classes.describe_unknown_names([raw_name])}.")
    return class_name


def _remove_entry(entries: ClassEntries, removed_name: str, new_parent: str | None) -> ClassEntries:
    """Return `entries` without `removed_name`, whose children move under `new_parent`."""
    parents = build_class_list(entries).parents
    return {
        name: _update_entry(entry, parent=new_parent) if parents.get(name) == removed_name else entry
        for name, entry in entries.items()
        if name != removed_name
    }


def _remove_aliases(aliases: Sequence[str], *names: str) -> list[str]:
    return [alias for alias in aliases if normalise_name(alias) not in map(normalise_name, names)]


def _update_entry(entry: ClassEntry, **settings: Any) -> ClassEntry:
    try:
        return ClassEntry.model_validate(entry.model_dump() | settings)
    except ValidationError as error:
        details: Mapping[str, Any] = error.errors()[0]
        raise FoodcurateError(f"Correct the class's {details['loc'][0]}. {details['msg']}.") from error
