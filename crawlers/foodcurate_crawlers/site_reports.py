"""Counts what each site gave in one crawl, and decides whether it failed or stopped yielding."""

from collections import Counter
from dataclasses import dataclass, field

from foodcurate.core.formatting import format_count
from foodcurate_crawlers.messages import SiteReport, SiteStatus

MIN_FAILURE_COUNT = 2  # One bad page or photo says little about its site.


@dataclass
class SiteCounters:
    """The outcomes of the requests to one site, API server or image host."""

    page_count: int = 0
    new_photo_count: int = 0
    known_photo_count: int = 0
    failure_counts: Counter[str] = field(default_factory=Counter)  # By reason.
    stall_cause: str | None = None  # Why the site answers, but no longer gives photos.
    drop_cause: str | None = None  # Why it was not crawled.

    def build_report(self, unreachable_cause: str | None) -> SiteReport:
        """Return the site's report. It failed if it was unreachable, or had more failures than photos."""
        failure_count, photo_count = (
            self.failure_counts.total(),
            self.new_photo_count + self.known_photo_count,
        )
        status: SiteStatus = "ok"
        cause = None
        if unreachable_cause:
            status, cause = "failed", unreachable_cause
        elif self.drop_cause:
            status, cause = "dropped", self.drop_cause
        elif failure_count >= MIN_FAILURE_COUNT and failure_count > photo_count:
            reason = self.failure_counts.most_common(1)[0][0]
            status, cause = "failed", f"{format_count(failure_count, 'request')} failed ({reason})"
        elif self.stall_cause and not photo_count:
            status, cause = "stalled", self.stall_cause
        elif not (self.page_count or photo_count):
            status, cause = "unread", "the crawl ended before it was read"
        return {"status": status, "pages": self.page_count, "photos": self.new_photo_count, "cause": cause}
