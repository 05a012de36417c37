"""Each class's deficit, the number of candidate photos it lacks, which sets a crawl's priorities."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

from foodcurate.core.classes import ClassList
from foodcurate.core.config import Config
from foodcurate.storage import crawl_feedback, crawl_history, pipeline_state
from foodcurate.storage.workspace import Workspace
from foodcurate_crawlers.messages import CrawlJob, CrawlResult
from foodcurate_crawlers.sources import SOURCES, describe_missing_setup

MAX_INFORMATIVE_CONFIDENCE = 0.9
PRIOR_PHOTO_COUNT = 4  # The weight of the prior in an estimate of precision.


@dataclass
class ClassSupply:
    """The photos of one class. Test photos are not read: their number is estimated from the other splits."""

    target: int
    labelled: float = 0
    candidates: float = 0  # The expected number of unlabelled photos that show the class.
    informative: float = 0  # The candidates that the model is unsure of, or has not scored yet.

    @property
    def shortfall(self) -> int:
        """The photos that would be missing from `target` if every candidate were labelled."""
        return round(self.target - self.labelled - self.candidates)

    def compute_deficit(self, surplus: float, top_up: int) -> int:
        """Return the photos to fetch for `surplus` candidates per missing label, and `top_up` informative."""
        candidate_deficit = surplus * max(0, self.target - self.labelled) - self.candidates
        informative_deficit = min(top_up, surplus * self.target) - self.informative
        return math.ceil(max(candidate_deficit, informative_deficit))


def compute_class_deficits(workspace: Workspace) -> Counter[str]:
    """Return the number of photos to fetch for each class, which is 0 or less if it has enough."""
    config = workspace.load_config()
    return Counter(
        {
            name: supply.compute_deficit(config.crawl.surplus, config.crawl.top_up)
            for name, supply in load_class_supplies(workspace, config).items()
        }
    )


def load_class_supplies(workspace: Workspace, config: Config) -> dict[str, ClassSupply]:
    """Return the supply of each class of `config`. A suggestion counts for its class's measured precision."""
    classes = config.class_list
    with workspace.read() as catalog:
        class_counts = crawl_feedback.count_photos_by_class(catalog, MAX_INFORMATIVE_CONFIDENCE)
        outcomes = crawl_feedback.count_suggestion_outcomes(catalog)
        unclassified_origins = crawl_history.load_unclassified_origins(catalog)
    precisions = estimate_precisions(classes, outcomes)
    supplies = {name: ClassSupply(config.targets[name]) for name in classes.names}
    scale = 1 / (1 - config.splits.test)
    for raw_name, labelled_count, suggested_count, informative_count in class_counts:
        if (name := classes.find_label(raw_name)) in supplies:
            supplies[name].labelled += scale * labelled_count
            supplies[name].candidates += scale * precisions[name] * suggested_count
            supplies[name].informative += precisions[name] * informative_count
    for query, caption, page_url in unclassified_origins:
        for name in classes.find_mentioned_classes(query or join_caption_and_path(caption, page_url)):
            supplies[name].candidates += 1
            supplies[name].informative += 1
    return supplies


def estimate_precisions(
    classes: ClassList, outcomes: Iterable[tuple[str, str | None, int]]
) -> dict[str, float]:
    """Return each class's precision from `outcomes`, rows of a suggestion, its label and their count.

    A class with few outcomes is shrunk towards the precision of all classes, and that towards 1.
    """
    total_counts, correct_counts = Counter[str](), Counter[str]()
    for suggestion, label, count in outcomes:
        if (name := classes.find_label(suggestion)) in classes.aliases:
            total_counts[name] += count
            correct_counts[name] += count * (name == label)
    pooled = (correct_counts.total() + PRIOR_PHOTO_COUNT) / (total_counts.total() + PRIOR_PHOTO_COUNT)
    return {
        name: (correct_counts[name] + PRIOR_PHOTO_COUNT * pooled) / (total_counts[name] + PRIOR_PHOTO_COUNT)
        for name in classes.names
    }


def join_caption_and_path(caption: str | None, page_url: str | None) -> str:
    """Return the text in which a photo's dish may be named: its `caption`, and the path of `page_url`."""
    return f"{caption or ''} {unquote(urlsplit(page_url or '').path)}"


def get_largest_deficit_class(deficits: Counter[str], class_names: set[str]) -> str | None:
    """Return the member of `class_names` with the largest of `deficits`, or None if the set is empty."""
    return max(sorted(class_names), key=deficits.__getitem__, default=None)


def record_exhausted_classes(
    workspace: Workspace, job: CrawlJob, exhausted_classes: set[str], result: CrawlResult
) -> None:
    """Store that the sources of `job` have no more photos of `exhausted_classes`.

    Add to `result` those classes that still have a shortfall, and the configured sources that may have more.
    """
    if not exhausted_classes:
        return
    config = workspace.load_config()
    supplies = load_class_supplies(workspace, config)
    shortfalls = Counter({name: supplies[name].shortfall for name in supplies if name in exhausted_classes})
    result.exhausted = dict((+shortfalls).most_common())
    crawled_sources = {setting.partition(".")[0] for setting in job.addresses}
    with workspace.write() as catalog:
        exhausted_by_source = pipeline_state.EXHAUSTED_CLASSES.load(catalog) | dict.fromkeys(
            crawled_sources, sorted(shortfalls)
        )
        pipeline_state.EXHAUSTED_CLASSES.save(catalog, exhausted_by_source)
    result.other_sources = [
        name
        for name, source in SOURCES.items()
        if name != "urls"
        and not source.member_sources
        and not describe_missing_setup(name, config.sources)
        and result.exhausted.keys() - exhausted_by_source.get(name, ())
    ]
