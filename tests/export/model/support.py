"""Compares an exported model with `predict`."""

import io

import numpy as np
import onnxruntime
import pytest
from PIL import Image

from tests.support import generate_jpeg


def assert_export_matches_predict(project, export_result):
    """Assert that both give the same label and confidence to dishes of several sizes, and a blank image."""
    sizes = {"pizza": (401, 300), "sushi": (150, 700), "hamburger": (90, 70)}
    images = [Image.open(io.BytesIO(generate_jpeg(dish, 1))).resize(size) for dish, size in sizes.items()]
    images.append(Image.new("RGB", (50, 60), "white"))
    session = onnxruntime.InferenceSession(export_result.path)
    for image, row in zip(images, project.predict(*images), strict=True):
        (probabilities,) = session.run(None, {"image": np.asarray(image)})
        assert (row["model"], row["label"]) == (
            export_result.model,
            export_result.labels[probabilities.argmax()],
        )
        assert row["confidence"] == pytest.approx(probabilities.max(), abs=2e-3)
