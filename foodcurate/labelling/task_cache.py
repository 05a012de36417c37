"""An in-memory snapshot of pending labelling tasks, so that page assignment does not query the catalog."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from foodcurate.core.classes import RESERVED_LABELS
from foodcurate.core.config import Config
from foodcurate.core.splits import TRAIN
from foodcurate.labelling.accounts import Accounts
from foodcurate.storage import pending_tasks, photos, pipeline_state
from foodcurate.storage.vectors import VectorArray, VectorFile
from foodcurate.storage.workspace import Workspace

# Tasks beyond these limits are loaded by a later snapshot.
TOTAL_GRID_TASKS, MIN_GRID_TASKS_PER_LABEL = 12_000, 240
MAX_TASKS_PER_QUEUE = 1_500
MAX_GOLD_PHOTOS = 2_000
EXAMPLES_PER_CLASS = 4

type TaskRow = dict[str, Any]


@dataclass(frozen=True)
class TaskCache:
    """The pending tasks of a project, and the counts that scheduling depends on."""

    config: Config
    overlap: float  # The fraction of photos assigned to a second annotator; 0 with fewer than two accounts.
    pending_counts: list[TaskRow]  # By queue, suggested label and previous annotator.
    grid_tasks: dict[str, list[TaskRow]]  # By suggested label, in descending order of confidence.
    informative_tasks: list[TaskRow]  # Grid tasks, the most informative first.
    audit_tasks: list[TaskRow]  # This list and the next two are in random order.
    single_tasks: list[TaskRow]
    held_out_tasks: list[TaskRow]
    gold_photos: list[TaskRow]
    photo_indices: dict[str, int]  # By photo id, for every task and gold photo above.
    embeddings: VectorArray  # Memory-mapped, with one row per photo index.
    class_examples: dict[str, list[str]]
    unknown_names: list[str]  # Classes whose names the embedder does not seem to know.
    label_counts: Counter[str]
    active_count: int
    uncurated_count: int
    conflict_count: int
    held_out_deficit: float  # Held-out labels needed to match the labelled fraction of the training split.


def load_task_cache(workspace: Workspace, informative_indices: Sequence[int] = ()) -> TaskCache:
    """Read the pending tasks of `workspace` in one transaction. `informative_indices` are ranked photos."""
    config = workspace.load_config()
    overlap = config.labelling.overlap if len(Accounts(workspace).all()) > 1 else 0
    tasks_per_label = max(MIN_GRID_TASKS_PER_LABEL, TOTAL_GRID_TASKS // len(config.class_list.names))
    with workspace.read() as catalog:
        pending_tasks.create_task_tables(catalog, overlap)
        pending_counts = pending_tasks.count_pending_tasks(catalog)
        grid_rows = pending_tasks.load_grid_tasks(catalog, tasks_per_label)
        informative_rows = pending_tasks.load_ranked_tasks(catalog, informative_indices)
        audit_tasks, single_tasks, held_out_tasks = (
            pending_tasks.load_random_tasks(catalog, queue, MAX_TASKS_PER_QUEUE)
            for queue in ("audit", "single", "held out")
        )
        gold_photos = pending_tasks.load_gold_photos(catalog, MAX_GOLD_PHOTOS) if overlap else []
        count_rows = pending_tasks.count_active_photos(catalog)
        class_examples = pending_tasks.load_class_examples(catalog, EXAMPLES_PER_CLASS)
        unknown_names = pipeline_state.UNKNOWN_NAMES.load(catalog)
        totals = photos.load_totals(catalog)
    valid_labels = {*config.class_list.names, *RESERVED_LABELS}
    grid_tasks = defaultdict(list)
    for row in grid_rows:
        if row["page"] in valid_labels:
            grid_tasks[row["page"]].append(row)
    label_counts: Counter[str] = Counter()
    for row in count_rows:
        if row["label"]:
            label_counts[row["label"]] += row["photos"]
    cached_rows = chain(grid_rows, informative_rows, audit_tasks, single_tasks, held_out_tasks, gold_photos)
    return TaskCache(
        config=config,
        overlap=overlap,
        pending_counts=pending_counts,
        grid_tasks=dict(grid_tasks),
        informative_tasks=[row for row in informative_rows if row["page"] in valid_labels],
        audit_tasks=audit_tasks,
        single_tasks=single_tasks,
        held_out_tasks=held_out_tasks,
        gold_photos=gold_photos,
        photo_indices={row["id"]: row["serial"] for row in cached_rows},
        embeddings=VectorFile(workspace, config.curate.embedder).read_vectors(),
        class_examples=class_examples,
        unknown_names=unknown_names,
        label_counts=label_counts,
        active_count=sum(row["photos"] for row in count_rows),
        uncurated_count=totals.photos - totals.curated,
        conflict_count=sum(row["photos"] for row in count_rows if row["conflict"]),
        held_out_deficit=_compute_held_out_deficit(count_rows),
    )


def _compute_held_out_deficit(count_rows: list[dict[str, Any]]) -> float:
    photo_counts: Counter[str] = Counter()
    labelled_counts: Counter[str] = Counter()
    for row in count_rows:
        split = TRAIN if row["split"] == TRAIN else "held out"
        photo_counts[split] += row["photos"]
        if row["label"]:
            labelled_counts[split] += row["photos"]
    expected_count = photo_counts["held out"] * labelled_counts[TRAIN] / max(photo_counts[TRAIN], 1)
    return expected_count - labelled_counts["held out"]
