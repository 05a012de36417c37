"""New-class discovery: whether classes removed from Indian-13 are proposed again as clusters.

Usage: python -m benchmarks.discovery [TRIALS]
"""

import random
import sys
from collections import Counter
from pathlib import Path

from benchmarks.common import DATA_DIRECTORY, report_metric
from foodcurate import Project
from foodcurate.core.config import write_config
from foodcurate.core.presets import load_presets
from foodcurate.models.hub import get_cache_directory

MIN_PURITY = 0.85


def main(trial_count):
    config, directory = load_presets()["indian-13"], get_cache_directory("benchmarks") / "indian-13"
    project = Project(directory) if directory.exists() else Project.init(directory, "indian-13")
    for class_name in config.classes:
        project.import_photos(DATA_DIRECTORY / "indian40" / class_name)
    true_labels = {row["id"]: Path(row["origins"][0]).parent.name for row in project.list()}
    recovered_counts = []
    for seed in range(trial_count):
        removed_classes = random.Random(seed).sample(list(config.classes), 5)
        remaining_classes = {
            name: entry for name, entry in config.classes.items() if name not in removed_classes
        }
        write_config(project.workspace.config_path, config.model_copy(update={"classes": remaining_classes}))
        recovered, false_proposals = {}, []
        for cluster in filter(lambda cluster: cluster.new, project.clusters()):
            majority_label, count = Counter(map(true_labels.get, cluster.photos)).most_common(1)[0]
            if majority_label in removed_classes and count >= MIN_PURITY * len(cluster.photos):
                recovered.setdefault(majority_label, f"{cluster.name} ({count}/{len(cluster.photos)})")
            else:
                false_proposals.append(f"{cluster.name} ({count}/{len(cluster.photos)} {majority_label})")
        missed_classes = sorted(set(removed_classes) - set(recovered))
        print(f"{len(recovered)} of 5: {recovered}; missed {missed_classes}; also proposed {false_proposals}")
        recovered_counts.append(len(recovered))
    report_metric("fewest classes recovered in a trial", min(recovered_counts), at_least=4)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10)
