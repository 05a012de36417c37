"""A trained network that is not the embedder's tower, as an encoder of its features and its predictions."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from foodcurate.models.classifier import load_classifier_network
from foodcurate.models.devices import select_device
from foodcurate.models.timm_encoder import TimmEncoder


class FeaturesAndScores(torch.nn.Module):
    """Outputs the unit pooled features of the timm `network`, followed by its log probabilities."""

    def __init__(self, network: Any) -> None:
        super().__init__()
        self.network, self.pretrained_cfg = network, network.pretrained_cfg
        with torch.no_grad():  # `num_classes` is timm's name for the output dimension.
            self.num_classes = self.eval()(torch.zeros(1, *self.pretrained_cfg["input_size"])).shape[1]

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        feature_maps = self.network.forward_features(pixels)
        features = self.network.forward_head(feature_maps, pre_logits=True).flatten(1)
        logits = self.network.forward_head(feature_maps)
        return torch.cat([functional.normalize(features), logits.log_softmax(dim=1)], dim=1)


def load_network_encoder(model_directory: Path, device_name: str) -> TimmEncoder:
    """Return the network in `model_directory` as an encoder with the outputs of `FeaturesAndScores`."""
    network = FeaturesAndScores(load_classifier_network(model_directory))
    return TimmEncoder(network, select_device(device_name), np.asarray)
