"""What the fork server imports once, so that kills interrupt work and not imports."""

import gc
import importlib
import os
import pkgutil

os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"

for name in (
    "onnx",
    "timm",
    "torch.onnx",
    "foodcurate_crawlers.runner",
    "foodcurate_ui.app",
    "foodcurate_ui.server",
):
    importlib.import_module(name)
for name in (
    "cli",
    "curation",
    "export",
    "ingestion",
    "training",
    "workflows.recovery",
    "workflows.retraining",
):
    package = importlib.import_module(f"foodcurate.{name}")
    for module_info in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
        importlib.import_module(module_info.name)
gc.freeze()
