"""Renames the weights of a SigLIP tower from transformers' layout to timm's."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Weights = dict[str, NDArray[Any]]

# Applied in order, to any part of a name.
_RENAMES = (
    ("embeddings.patch_embedding.", "patch_embed.proj."),
    ("embeddings.position_embedding.weight", "pos_embed"),
    ("encoder.layers.", "blocks."),
    (".layer_norm", ".norm"),
    (".self_attn.out_proj.", ".attn.proj."),
    ("post_layernorm.", "norm."),
    ("head.probe", "attn_pool.latent"),
    ("head.attention.out_proj.", "attn_pool.proj."),
    ("head.layernorm.", "attn_pool.norm."),
    ("head.mlp.", "attn_pool.mlp."),
)


def convert_to_timm_weights(state_dict: Mapping[str, Any]) -> Weights:
    """Return the tensors in `state_dict`, of an image or a text tower, as arrays under timm's names."""
    weights: Weights = {}
    for name, tensor in state_dict.items():
        name = name.removeprefix("vision_model.")
        for old_text, new_text in _RENAMES:
            name = name.replace(old_text, new_text)
        weights[name] = tensor.numpy()
    weights["pos_embed"] = weights["pos_embed"][None]
    for kind in ("weight", "bias"):
        for name in [name for name in weights if name.endswith(f".self_attn.q_proj.{kind}")]:
            block_name = name.partition(".self_attn")[0]
            projections = [weights.pop(f"{block_name}.self_attn.{part}_proj.{kind}") for part in "qkv"]
            weights[f"{block_name}.attn.qkv.{kind}"] = np.concatenate(projections)
        if (fused := weights.pop(f"head.attention.in_proj_{kind}", None)) is not None:
            weights[f"attn_pool.q.{kind}"], weights[f"attn_pool.kv.{kind}"] = np.split(
                fused, [len(fused) // 3]
            )
    return weights
