"""Helpers for tests of the task scheduler."""

from foodcurate.labelling.leases import LeaseRequest


def assign_all_pages(scheduler, annotator="tester", page_size=30):
    """Return every Confirm page that `scheduler` assigns to an `annotator` who labels none of them."""
    pages, leased_ids = [], []
    while (page := scheduler.assign_confirm_page(LeaseRequest(annotator, "1", leased_ids), page_size)).tiles:
        pages.append(page)
        leased_ids += get_photo_ids(page)
    return pages


def get_photo_ids(*pages):
    """Return the photo ids of the tiles of `pages`, in order."""
    return [tile.id for page in pages for tile in page.tiles]
