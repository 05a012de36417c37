"""Builds the exported model: `predict_images` and `Classifier.predict_probabilities`, as one ONNX graph."""

import json
from collections.abc import Mapping

import numpy as np
import onnx
from onnx import TensorProto, helper

from foodcurate.core.arrays import MASKED_LOGIT
from foodcurate.curation.junk_prompts import (
    MIN_CONTRAST,
    SMALL_IMAGE_SIZE,
    THUMBNAIL_SIMILARITY_OFFSET,
    THUMBNAIL_SIZE,
    JunkPrompts,
)
from foodcurate.export.model.encoders import EncoderGraph, add_preprocessing
from foodcurate.inference.classifier import BLANK_IMAGE_LOG_ODDS, JUNK_LOGIT_SCALE, Classifier
from foodcurate.inference.out_of_distribution import MIN_SQUARED_NORM, UnknownDishDetector
from foodcurate.inference.predictor import CONTRAST_CELL_COUNT, CONTRAST_CELL_SIZE, LUMA_WEIGHTS
from foodcurate.models.graph_builder import NodeBuilder

INPUT_NAME, OUTPUT_NAME, LABELS_KEY = "image", "probabilities", "labels"
MAX_LOG_ODDS = 60  # The exponential of more would overflow.
ZERO = np.float32(0)


def build_model(
    classifier: Classifier, encoder: EncoderGraph, metadata: Mapping[str, str]
) -> onnx.ModelProto:
    """Return the model of `encoder`, extended in place to give the probabilities of `classifier`."""
    graph, builder = encoder.model.graph, NodeBuilder("classifier/")
    add = builder.add_node
    pixels = add_preprocessing(builder, INPUT_NAME, encoder)
    builder.nodes += [helper.make_node("Identity", [pixels], [graph.input[0].name]), *graph.node]
    vector = add("Reshape", graph.output[0].name, np.array([-1]))
    if classifier.encoder_kind != "network":
        vector = add("LpNormalization", vector)
    probabilities = _add_classifier(builder, classifier, vector)
    builder.nodes.append(helper.make_node("Identity", [probabilities], [OUTPUT_NAME]))

    for field_name in ("node", "input", "output", "value_info"):
        graph.ClearField(field_name)
    graph.node.extend(builder.nodes)
    graph.initializer.extend(builder.initializers)
    graph.input.append(helper.make_tensor_value_info(INPUT_NAME, TensorProto.UINT8, ["height", "width", 3]))
    graph.output.append(
        helper.make_tensor_value_info(OUTPUT_NAME, TensorProto.FLOAT, [len(classifier.labels)])
    )
    helper.set_model_props(encoder.model, {LABELS_KEY: json.dumps(classifier.labels), **metadata})
    return encoder.model


def _add_classifier(builder: NodeBuilder, classifier: Classifier, vector: str) -> str:
    add, head, class_count = builder.add_node, classifier.head, len(classifier.class_names)
    weights, bias = head.weights.astype(np.float32), head.bias.astype(np.float32)
    components = add("Softmax", add("Add", add("MatMul", vector, weights), bias))
    no_mass, labels = np.zeros(head.label_count, np.float32), head.component_labels.astype(np.int64)
    probabilities = add("ScatterElements", no_mass, labels, components, reduction="add")
    classes, other_food = add("Split", probabilities, np.array([class_count, 1]), output_count=2)
    embedding = add("Slice", vector, np.array([0]), np.array([classifier.embedding_dim]))
    unknown_log_odds = _add_detector(builder, classifier.detector, embedding)

    junk_log_odds = ZERO
    if classifier.junk_prompts:
        is_other_food = add(
            "Or",
            add("Greater", unknown_log_odds, ZERO),
            add("Greater", other_food, add("ReduceMax", classes)),
        )
        class_thresholds, other_food_thresholds = classifier.junk_thresholds
        thresholds = add("Where", is_other_food, other_food_thresholds, class_thresholds)
        scores = _add_not_food_scores(builder, classifier.junk_prompts, vector)
        junk_log_odds = add(
            "Mul", add("ReduceMax", add("Sub", scores, thresholds)), np.float32(JUNK_LOGIT_SCALE)
        )
    is_blank = _add_blank_test(builder)
    junk_log_odds = add("Where", is_blank, np.float32(BLANK_IMAGE_LOG_ODDS), junk_log_odds)

    log_odds = add("Min", add("Max", unknown_log_odds, junk_log_odds), np.float32(MAX_LOG_ODDS))
    raised_mass = add("Max", other_food, add("Mul", add("ReduceSum", classes), add("Exp", log_odds)))
    no_class = add("Where", add("Greater", log_odds, ZERO), raised_mass, other_food)
    junk = add("Where", add("Greater", junk_log_odds, ZERO), no_class, ZERO)
    masses = add("Concat", classes, add("Sub", no_class, junk), junk, axis=0)
    return str(add("Div", masses, add("ReduceSum", masses)))


def _add_detector(builder: NodeBuilder, detector: UnknownDishDetector, embedding: str) -> str:
    """Return `detector.compute_log_odds` of `embedding`, of shape (1,)."""
    add = builder.add_node
    arrays = {name: array.astype(np.float32) for name, array in vars(detector).items()}
    centred = add("Sub", embedding, arrays["mean"])
    projected = add("MatMul", centred, arrays["covariance_axes"])
    squared_norm = add("Sub", add("ReduceSumSquare", centred), add("ReduceSumSquare", projected))
    norm = add("Sqrt", add("Max", squared_norm, np.float32(MIN_SQUARED_NORM)))
    known, unknown = (
        add("Add", add("MatMul", embedding, arrays[f"{kind}_weights"]), arrays[f"{kind}_bias"])
        for kind in ("known", "unknown")
    )
    known = add("Add", known, add("Div", add("MatMul", centred, arrays["cosine_weights"]), norm))
    return str(add("Sub", add("ReduceMax", unknown), add("ReduceMax", known)))


def _add_not_food_scores(builder: NodeBuilder, prompts: JunkPrompts, vector: str) -> str:
    """Return `compute_not_food_scores` of `vector`, of shape (2,)."""
    add = builder.add_node
    text, non_food, food, photo = (
        add("ReduceMax", add("MatMul", vector, embeddings.T.astype(np.float32)))
        for embeddings in (prompts.text, prompts.non_food, prompts.food, prompts.photo)
    )
    shorter_edge = add("Cast", add("ReduceMin", add("Shape", INPUT_NAME, end=2)), to=TensorProto.FLOAT)
    slope = np.float32(THUMBNAIL_SIMILARITY_OFFSET / (SMALL_IMAGE_SIZE - THUMBNAIL_SIZE))
    offset = add("Mul", add("Sub", np.float32(SMALL_IMAGE_SIZE), shorter_edge), slope)
    offset = add("Clip", offset, ZERO, np.float32(THUMBNAIL_SIMILARITY_OFFSET))
    food, photo = add("Add", food, offset), add("Add", photo, offset)
    text_margin = add("Sub", text, add("Mean", food, photo))
    text_score = add("Where", add("Greater", text, non_food), text_margin, np.float32(MASKED_LOGIT))
    return str(add("Concat", text_score, add("Sub", add("Max", text, non_food), food), axis=0))


def _add_blank_test(builder: NodeBuilder) -> str:
    """Return `is_blank_image` of the input, as a scalar."""
    add, pixels, sample_count = builder.add_node, INPUT_NAME, CONTRAST_CELL_COUNT * CONTRAST_CELL_SIZE
    for axis in (0, 1):  # Nearest-neighbour sampling.
        length = add("Gather", add("Shape", INPUT_NAME), np.array(axis))
        indices = add("Div", add("Mul", length, 2 * np.arange(sample_count) + 1), np.array(2 * sample_count))
        pixels = add("Gather", pixels, indices, axis=axis)
    samples = add("MatMul", add("Cast", pixels, to=TensorProto.FLOAT), LUMA_WEIGHTS)
    cells = add("Reshape", samples, np.array([CONTRAST_CELL_COUNT, CONTRAST_CELL_SIZE] * 2))
    levels = add("ReduceMean", cells, np.array([1, 3]))
    contrast = add("Sub", add("ReduceMax", levels, keepdims=0), add("ReduceMin", levels, keepdims=0))
    return str(add("Less", contrast, np.float32(MIN_CONTRAST)))
