"""The stored JSON and the ownership of pipeline state entries."""

import re
from collections import defaultdict

import pytest

from foodcurate.storage import pipeline_state
from foodcurate.storage.pipeline_state import (
    AuditSettings,
    ClusteringCheckpoint,
    ModelVersion,
    PhotoTotals,
    RetrainCheckpoint,
    ScoringCheckpoint,
    StateEntry,
    TrainingRunMetadata,
)
from tests.support import REPOSITORY

ENTRIES = {name: entry for name, entry in vars(pipeline_state).items() if isinstance(entry, StateEntry)}
TOTALS, TOTALS_JSON = PhotoTotals(3, 4, 2), {"photos": 3, "origins": 4, "curated": 2}
RUN_JSON = {
    "fingerprint": "abc",
    "backbone": "network",
    "classes": ["dosa"],
    "labelled": 5,
    "unlabelled": 6,
    "shortfall": "",
    "log_length": 7,
    "time": 1.5,
}
FORMAT_1_CASES = [
    (pipeline_state.GROUPED_TOTALS, TOTALS, "grouped", TOTALS_JSON),
    (
        pipeline_state.SCORING_CHECKPOINT,
        ScoringCheckpoint("abc", 2, TOTALS),
        "scored",
        {"basis": ["abc", 2], "totals": TOTALS_JSON},
    ),
    (pipeline_state.OPEN_AUDIT, AuditSettings(0.9, 0.8), "audit", {"target": 0.9, "confidence": 0.8}),
    (
        pipeline_state.PROMOTED_MODELS,
        [ModelVersion(1, ["dosa"], 0.5)],
        "promoted",
        [{"number": 1, "classes": ["dosa"], "weight": 0.5, "predicts": False}],
    ),
    (
        pipeline_state.CLUSTERING_CHECKPOINT,
        ClusteringCheckpoint("m", 9),
        "clustered",
        {"by": "m", "photos": 9},
    ),
    (pipeline_state.LAST_RETRAIN, RetrainCheckpoint(7, 1.5), "retrained", {"labels": 7, "time": 1.5}),
    (pipeline_state.get_vector_shape_entry("a/model"), (2, 4), "vectors a/model", [2, 4]),
    (pipeline_state.get_packed_job_entry("abc"), TrainingRunMetadata(**RUN_JSON), "packed abc", RUN_JSON),
]


def test_state_entry_saved_value_round_trips_through_format_1_json(empty_project):
    with empty_project.workspace.write() as catalog:
        for entry, value, expected_key, expected_json in FORMAT_1_CASES:
            entry.save(catalog, value)
            assert (entry.key, entry.load_json(catalog)) == (expected_key, expected_json)
            assert entry.load(catalog) == value


def test_state_entry_missing_or_null_loads_copy_of_default(empty_project):
    with empty_project.workspace.write() as catalog:
        pipeline_state.BACKUP_DIRECTORIES.load(catalog).append("mutation")
        assert pipeline_state.BACKUP_DIRECTORIES.load(catalog) == []
        pipeline_state.GROUPED_TOTALS.save(catalog, TOTALS)
        pipeline_state.GROUPED_TOTALS.save(catalog, None)
        assert pipeline_state.GROUPED_TOTALS.load(catalog) is None


def test_state_entries_all_declarations_have_distinct_keys():
    assert len({entry.key for entry in ENTRIES.values()}) == len(ENTRIES)


@pytest.fixture
def writers_by_entry():
    """The source files that save each entry, by the name of its constant or function."""
    writers = defaultdict(set)
    for package in ("foodcurate", "crawlers", "ui"):
        for path in (REPOSITORY / package).rglob("*.py"):
            for name in re.findall(r"(\w+)(?:\([^()]*\))?\.save\(\s*[cC]atalog", path.read_text("utf-8")):
                writers[name].add(path)
    return writers


@pytest.mark.slow
def test_state_entries_in_source_tree_have_one_writer_each(writers_by_entry):
    names = [*ENTRIES, "get_vector_shape_entry", "get_packed_job_entry", "get_provenance_entry"]
    names.remove("FORMAT_VERSION")  # A migration writes it in SQL, in its own transaction.
    assert {name: len(paths) for name, paths in writers_by_entry.items()} == dict.fromkeys(names, 1)
