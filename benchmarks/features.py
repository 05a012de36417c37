"""Each feature as CLI arguments and as an API call, ordered so that each has input from earlier ones.

Run as a program, it measures the API calls in one process, as in a notebook.
"""

import json
import sys
from pathlib import Path

from benchmarks.resource_usage import measure_call
from foodcurate import Project

INCREMENTAL_CURATION = "curate the added photos"


def build_feature_table(directory):
    """Map each feature to its CLI arguments and API call. `benchmarks.everything` prepares `directory`."""
    inputs = json.loads((directory / "inputs.json").read_text())
    import_directory, photo_path = directory / "added", directory / "added" / "0.jpg"
    small_label_file, large_label_file = directory / "few.csv", directory / "tenth.csv"
    return {
        "--help": (["--help"], None),
        "status": (["status"], lambda project: project.status()),
        "list": (["list", "--json"], lambda project: project.list()),
        "curate, nothing new": (["curate"], lambda project: project.curate()),
        "next": (["next", "--json"], lambda project: project.next()),
        "crawl": (
            ["crawl", "--source", "recipes", "--url", inputs["site"], "--delay", "0"],
            lambda project: project.crawl(urls=inputs["site"], delay=0),
        ),
        "import": (["import", import_directory], lambda project: project.import_photos(import_directory)),
        INCREMENTAL_CURATION: (["curate"], lambda project: project.curate()),
        "label a few": (
            ["label", small_label_file, "--annotator", "script"],
            lambda project: project.label(small_label_file),
        ),
        "retrain": (["retrain", "--epochs", "1"], lambda project: project.retrain(epochs=1)),
        "predict": (["predict", photo_path], lambda project: project.predict(photo_path)),
        "label a tenth": (
            ["label", large_label_file, "--annotator", "script"],
            lambda project: project.label(large_label_file),
        ),
        "search": (["search", "dosa"], lambda project: project.search("dosa")),
        "clusters": (["clusters"], lambda project: project.clusters()),
        "map": (["map", "--json"], lambda project: project.map()),
        "suspects": (["suspects"], lambda project: project.suspects()),
        "review": (["review"], lambda project: project.review()),
        "team": (["team"], lambda project: project.team()),
        "nutrition": (["nutrition"], lambda project: project.nutrition()),
        "export": (["export", directory / "out"], lambda project: project.export(directory / "out")),
        "classes add": (["classes", "add", "tamale"], lambda project: project.add_class("tamale")),
        "restore": (["restore", inputs["copy"]], lambda project: project.restore(inputs["copy"])),
        "accept": (["accept"], lambda project: project.accept()),
        "backup": (["backup", directory / "backup"], lambda project: project.backup(directory / "backup")),
        "check": (["check"], lambda project: project.check()),
        "forget": (["forget", inputs["copy"]], lambda project: project.forget(inputs["copy"])),
    }


if __name__ == "__main__":
    directory, skipped_features = Path(sys.argv[1]), sys.argv[2:]
    project = Project(directory / "project")
    for name, (_, call) in build_feature_table(directory).items():
        if call and name not in skipped_features:
            print(json.dumps([name, measure_call(lambda call=call: call(project))]), flush=True)
