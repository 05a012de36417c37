"""The class hierarchy, with label counts."""

from typing import Any

from foodcurate.storage.class_registry import count_labels_by_class
from foodcurate.storage.workspace import Workspace


def build_class_tree(workspace: Workspace) -> list[dict[str, Any]]:
    """Return a row per class and group of `workspace`, in depth-first alphabetical order."""
    with workspace.read() as catalog:
        config, label_counts = workspace.load_config(), count_labels_by_class(catalog)
    classes = config.class_list
    paths = {name: [*reversed(classes.get_ancestors(name)), name] for name in config.classes}
    return [
        {
            "name": name,
            "parent": classes.parents.get(name),
            "depth": len(paths[name]) - 1,
            "group": name in classes.groups,
            "labelled": sum(label_counts[member] for member in (name, *classes.groups.get(name, ()))),
            "target": config.targets.get(name),
            "aliases": config.classes[name].aliases,
            "former_names": config.classes[name].former_names,
            "description": config.classes[name].description,
        }
        for name in sorted(paths, key=lambda name: [node.casefold() for node in paths[name]])
    ]
