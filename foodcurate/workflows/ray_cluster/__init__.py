"""Embedding and training on a Ray cluster."""

import foodcurate.cluster  # noqa: F401 - Sets Ray's environment before any module here imports Ray.
