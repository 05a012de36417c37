"""Helpers for the property-based tests."""

from hypothesis import HealthCheck, settings

from foodcurate.storage.blobs import compute_photo_id
from foodcurate.storage.photo_inserts import Blob


def make_deterministic_settings(max_examples):
    """Return Hypothesis settings that draw the same `max_examples` on every run and write no files."""
    return settings(
        max_examples=max_examples,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
    )


def make_blob(photo_index):
    """Return distinct file metadata for `photo_index`, without writing a file."""
    return Blob(compute_photo_id(bytes(photo_index + 1)), "JPEG", 400, 300, 10_000 + photo_index)


def find_component(start_node, edges):
    """Return the set of nodes that `edges` connect to `start_node`."""
    component = {start_node}
    while frontier := {node for edge in edges if component.intersection(edge) for node in edge} - component:
        component |= frontier
    return component
