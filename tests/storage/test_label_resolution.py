"""Each step of the `resolved_labels` view, run alone on hand-written input tables."""

import re

import duckdb
import pyarrow as pa
import pytest

from foodcurate.storage.catalog import VIEWS_SQL, Catalog

STEP_QUERIES = dict(re.findall(r"^(\w+) AS \(\n(.*?)^\)", VIEWS_SQL, re.MULTILINE | re.DOTALL))


def run_step(step_name, **input_tables):
    """Return the rows of the CTE `step_name`, given the rows of each relation that it reads."""
    with duckdb.connect() as connection:
        for table_name, rows in input_tables.items():
            connection.register(table_name, pa.Table.from_pylist(rows))
        return Catalog(connection).fetch_rows(STEP_QUERIES[step_name])


def make_annotations(*overrides):
    """Return rows of `group_annotations`, numbered from 1, each with the fields of one of `overrides`."""
    rows = []
    for seq, fields in enumerate(overrides, 1):
        method = fields.get("method", "single")
        defaults = {
            "seq": seq,
            "request": str(seq),
            "photo": 0,
            "verdict": "is",
            "label": "dosa",
            "annotator": "a",
            "method": method,
            "on_copy": False,
            "is_independent": method == "single",
            "is_automatic": method == "scripted",
            "is_legacy": False,
            "canonical_photo": 0,
            "linked_at": 0,
            "is_class_group": False,
        }
        rows.append(defaults | fields)
    return rows


def test_group_annotations_duplicate_and_class_group_are_identified():
    rows = run_step(
        "group_annotations",
        effective_annotations=make_annotations({"photo": 1}, {"photo": 2, "label": "bread"}),
        photos=[
            {"serial": 1, "duplicate_of": 0, "linked_at": 5},
            {"serial": 2, "duplicate_of": None, "linked_at": None},
        ],
        class_groups=[{"name": "bread"}],
    )
    actual = {row["seq"]: (row["canonical_photo"], row["linked_at"], row["is_class_group"]) for row in rows}
    assert actual == {1: (0, 5, False), 2: (2, None, True)}


@pytest.mark.parametrize(
    ("overrides", "expected_seqs"),
    [
        pytest.param([{}, {"verdict": "is_not"}], [1], id="negative is no vote"),
        pytest.param([{"method": "folder"}, {"method": "scripted"}], [1], id="automatic is outranked"),
        pytest.param([{"method": "review"}, {}, {"method": "csv"}], [1, 3], id="review outranks independent"),
        pytest.param([{"method": "review"}, {"canonical_photo": 1}], [1, 2], id="groups are separate"),
        pytest.param(
            [{"method": "review", "is_class_group": True}, {"method": "scripted"}], [1, 2], id="class group"
        ),
    ],
)
def test_eligible_votes_mixed_methods_keeps_highest_rank(overrides, expected_seqs):
    rows = run_step("eligible_votes", group_annotations=make_annotations(*overrides))
    assert sorted(row["seq"] for row in rows) == expected_seqs


@pytest.mark.parametrize(
    ("vote_fields", "expected_labels"),
    [
        pytest.param({}, [], id="later vote by same annotator"),
        pytest.param({"annotator": "b"}, ["dosa"], id="other annotator"),
        pytest.param({"seq": 0}, ["dosa"], id="earlier vote"),
        pytest.param({"canonical_photo": 1}, ["dosa"], id="other group"),
    ],
)
def test_negative_annotations_only_own_later_vote_retracts(vote_fields, expected_labels):
    negative, vote = make_annotations({"verdict": "is_not"}, vote_fields)
    rows = run_step("negative_annotations", group_annotations=[negative, vote], eligible_votes=[vote])
    assert [row["label"] for row in rows] == expected_labels


@pytest.mark.slow
@pytest.mark.parametrize(
    ("overrides", "expected_seqs"),
    [
        pytest.param([{}, {}], [2], id="same annotator"),
        pytest.param([{}, {"annotator": "b"}], [1, 2], id="independent annotators"),
        pytest.param([{}, {"annotator": "b", "method": "csv"}], [1, 2], id="label file of another person"),
        pytest.param([{}, {"method": "csv"}], [2], id="own label file"),
        pytest.param([{"annotator": "import", "method": "csv"}, {"method": "csv"}], [2], id="imported file"),
        pytest.param([{}, {"annotator": "b", "method": "csv", "is_legacy": True}], [2], id="format 1 file"),
        pytest.param([{"method": "folder"}, {"annotator": "b"}], [2], id="imported is superseded"),
        pytest.param([{}, {"method": "folder"}], [1, 2], id="imported supersedes none"),
        pytest.param([{}, {"is_class_group": True}], [], id="class group"),
        pytest.param([{"photo": 1}, {}], [2], id="linked duplicate"),
        pytest.param([{"photo": 1, "linked_at": 2}, {}], [1, 2], id="duplicate linked afterwards"),
        pytest.param([{"photo": 1}, {"request": "1"}], [1, 2], id="same request"),
        pytest.param([{}, {"photo": 1, "on_copy": True}], [1, 2], id="vote on duplicate"),
    ],
)
def test_latest_votes_two_votes_drops_superseded(overrides, expected_seqs):
    rows = run_step("latest_votes", eligible_votes=make_annotations(*overrides))
    assert sorted(row["seq"] for row in rows) == expected_seqs


@pytest.mark.parametrize(
    ("overrides", "expected_seq"),
    [
        pytest.param([{}, {}], 2, id="last of agreeing votes"),
        pytest.param([{}, {"method": "folder"}], 1, id="annotator before import"),
        pytest.param([{}, {"label": "idli"}], None, id="disagreement"),
        pytest.param([{"label": "vada"}], None, id="independent vote for rejected label"),
        pytest.param([{"label": "vada", "method": "review"}], 1, id="review of rejected label"),
    ],
)
def test_deciding_votes_one_group_gives_vote_or_conflict(overrides, expected_seq):
    (row,) = run_step(
        "deciding_votes",
        latest_votes=make_annotations(*overrides),
        negative_annotations=[{"canonical_photo": 0, "label": "vada"}],
        review_requests=[{"seq": 99}],
    )
    assert (row["conflict"], row["vote"] and row["vote"]["seq"]) == (expected_seq is None, expected_seq)


@pytest.mark.parametrize(("requested_seqs", "expected_conflict"), [([1], False), ([1, 2], True)])
def test_deciding_votes_all_sent_to_review_gives_conflict(requested_seqs, expected_conflict):
    (row,) = run_step(
        "deciding_votes",
        latest_votes=make_annotations({}, {}),
        negative_annotations=[{"canonical_photo": 0, "label": "vada"}],
        review_requests=[{"seq": seq} for seq in requested_seqs],
    )
    assert row["conflict"] == expected_conflict
