"""What one crawl searches for: every class, or only those of `--class` and the texts of `--query`."""

from collections import Counter
from functools import cached_property

from foodcurate.core.classes import ClassList, extract_match_tokens, split_words
from foodcurate.storage.workspace import Workspace
from foodcurate_crawlers.class_deficits import compute_class_deficits
from foodcurate_crawlers.messages import CrawlJob

MIN_REQUESTED_DEFICIT = 100  # For a requested topic, if the crawl has no limit.


class CrawlFocus:
    """The topics of `job`. A topic is a class name, or a query after a newline, which no class name has."""

    def __init__(self, job: CrawlJob, workspace: Workspace, classes: ClassList) -> None:
        self.is_narrowed = bool(job.classes or job.queries)
        self._job, self._workspace, self._classes = job, workspace, classes
        self._class_names = job.classes if self.is_narrowed else classes.names
        self._queries_by_topic = {f"\n{query}": query for query in job.queries}

    @cached_property
    def deficits(self) -> Counter[str]:
        """The photos to fetch for each topic. A requested topic has a deficit even if its target is met."""
        deficits = compute_class_deficits(self._workspace)
        if not self.is_narrowed:
            return deficits
        return Counter(
            {
                topic: self._job.limit or max(deficits[topic], MIN_REQUESTED_DEFICIT)
                for topic in (*self._class_names, *self._queries_by_topic)
            }
        )

    def list_search_terms(self) -> list[tuple[str, str]]:
        """Return a (topic, search text) pair for each query, and for the name and aliases of each class."""
        pairs = [(name, text) for name in self._class_names for text in self._classes.get_spellings(name)]
        pairs = [(topic, " ".join(split_words(text))) for topic, text in pairs]
        pairs += self._queries_by_topic.items()
        return [(topic, text) for topic, text in dict.fromkeys(pairs) if text]

    def is_requested_query(self, text: str | None) -> bool:
        """Return whether `--query` gave `text`."""
        return text in self._job.queries

    def find_topics(self, text: str) -> set[str]:
        """Return the classes of this crawl that `text` mentions, and the queries whose words it all has."""
        class_names = self._classes.find_mentioned_classes(text)
        if not self.is_narrowed:
            return class_names
        tokens = set(extract_match_tokens(text))
        return class_names.intersection(self._class_names) | {
            topic
            for topic, query in self._queries_by_topic.items()
            if tokens.issuperset(extract_match_tokens(query))
        }

    def excludes_link(self, text: str) -> bool:
        """Return whether `text`, a link's path and text, names only classes that this crawl leaves out."""
        if not self.is_narrowed or self._queries_by_topic:  # A query may match the page's title instead.
            return False
        return not self.find_topics(text) and bool(self._classes.find_mentioned_classes(text))
