"""Records a file or mapping of labels, and counts the disputes that result."""

from dataclasses import dataclass
from pathlib import Path

from foodcurate.core.display import Displayable
from foodcurate.core.os_user import get_login_name
from foodcurate.labelling import label_file
from foodcurate.storage import labels
from foodcurate.storage.runs import record_run
from foodcurate.storage.workspace import Workspace


@dataclass(frozen=True)
class LabelResult(Displayable):
    """The counts of one `label` command. The field names are keys of `--json`."""

    labels: int
    disputed: int  # Photos on which another person disagrees. They have no label until a verdict.


def record_labels(
    workspace: Workspace, source: label_file.LabelSource, annotator: str | None, method: labels.LabelMethod
) -> LabelResult:
    """Log the labels in `source` as those of `annotator`, and return the counts."""
    arguments = {
        "path": source if isinstance(source, Path) else None,
        "annotator": annotator or get_login_name(),
        "method": method,
    }
    with record_run(workspace, "label", arguments) as run:
        with workspace.read() as catalog:
            log_length = labels.get_log_length(catalog)
        label_count = label_file.record_labels(workspace, source, annotator, method, run.id)
        with workspace.read() as catalog:
            result = LabelResult(label_count, labels.count_disputed_since(catalog, log_length, method))
        run.result = result
    return result
