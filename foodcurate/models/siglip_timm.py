"""A SigLIP image tower as a timm model directory, which is the form that is fine-tuned."""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from foodcurate.core.files import write_atomic
from foodcurate.models.hub import get_cache_directory
from foodcurate.models.model_files import CONFIG_FILE, SIGLIP_TAG, WEIGHTS_FILE
from foodcurate.models.siglip_weights import convert_to_timm_weights

TIMM_FORMAT = "timm-1"  # Renumber it when the conversion changes.


def get_timm_directory(model_name: str) -> Path:
    """Return the cache directory with the image tower of `model_name`, converting it on first use."""
    from filelock import FileLock

    directory = get_cache_directory(model_name) / TIMM_FORMAT
    with FileLock(directory.with_suffix(".lock")):
        if not (directory / WEIGHTS_FILE).exists():
            from foodcurate.models.siglip import load_siglip_model

            write_timm_tower(load_siglip_model(model_name).vision_model, directory)
    return directory


def write_timm_tower(vision_model: Any, output_directory: Path) -> None:
    """Write transformers' `vision_model` to `output_directory` in float16, with no classification head."""
    source = vision_model.config
    config = {
        "architecture": "vit_base_patch16_siglip_224",  # `model_args` overrides each of its dimensions.
        "num_classes": 0,
        "model_args": {
            "img_size": source.image_size,
            "patch_size": source.patch_size,
            "embed_dim": source.hidden_size,
            "depth": source.num_hidden_layers,
            "num_heads": source.num_attention_heads,
            # timm truncates the product with `embed_dim`.
            "mlp_ratio": math.ceil(1e6 * source.intermediate_size / source.hidden_size) / 1e6,
            "act_layer": "gelu_tanh",
        },
        "pretrained_cfg": {
            "tag": SIGLIP_TAG,
            "num_classes": 0,
            "input_size": [3, source.image_size, source.image_size],
            "fixed_input_size": True,
            "interpolation": "bilinear",
            "crop_pct": 1.0,
            "crop_mode": "squash",
            "mean": [0.5] * 3,
            "std": [0.5] * 3,
            "first_conv": "patch_embed.proj",
            "classifier": "head",
        },
    }
    weights = convert_to_timm_weights(vision_model.state_dict())
    write_atomic(output_directory / CONFIG_FILE, json.dumps(config, indent=2).encode())
    write_atomic(
        output_directory / WEIGHTS_FILE,
        safetensors.numpy.save({name: array.astype(np.float16) for name, array in weights.items()}),
    )
