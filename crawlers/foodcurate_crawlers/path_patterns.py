"""Finds the URL path patterns that hold a site's index pages, when neither names nor links identify them."""

import re
from collections import Counter, defaultdict, deque
from urllib.parse import urlsplit

# Pops granted to a new pattern, and again for each link from one of its pages that names a class.
BUDGET_INCREMENT = 3
MAX_EXPLORED_PATTERNS = 20


class PathPatternQueue[T]:
    """One queue of pages per path pattern, each with a budget that grows when its pages prove useful."""

    def __init__(self) -> None:
        self._queues: dict[str, deque[T]] = defaultdict(deque)
        self._budgets: Counter[str] = Counter()

    def add_page(self, url: str, page: T) -> None:
        """Queue `page` under the path pattern of `url`."""
        pattern = compute_path_pattern(url)
        if pattern not in self._queues and len(self._queues) < MAX_EXPLORED_PATTERNS:
            self._budgets[pattern] += BUDGET_INCREMENT
        self._queues[pattern].append(page)

    def increase_budget(self, url: str) -> None:
        """Grant more pops to the path pattern of `url`."""
        self._budgets[compute_path_pattern(url)] += BUDGET_INCREMENT

    def pop_page(self) -> T | None:
        """Remove and return a page whose pattern has budget left, or return None."""
        for pattern, budget in self._budgets.items():
            if budget and self._queues.get(pattern):
                self._budgets[pattern] -= 1
                return self._queues[pattern].popleft()
        return None


def compute_path_pattern(url: str) -> str:
    """Return the directory and first query key of `url`, ignoring numbers as in /2024/05/ or /menu-12."""
    parts = urlsplit(url)
    directory, _, page_name = parts.path.rstrip("/").rpartition("/")
    numbered_name = re.fullmatch(r"([a-z]+)[-_]?\d+(\.\w+)?", page_name)
    query_key = parts.query.partition("=")[0]
    return re.sub(r"\d+", "0", f"{directory}/{numbered_name[1] if numbered_name else ''}?{query_key}")
