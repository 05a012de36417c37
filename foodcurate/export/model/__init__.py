"""Writes a `Classifier` as one ONNX file, with its model card."""
