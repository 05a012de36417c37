"""The embedder's image tower under the suggester's head, which stays fixed while the tower is fine-tuned."""

from typing import Any

import torch
from torch import nn
from torch.nn import functional

from foodcurate.models.model_files import is_siglip_tower
from foodcurate.training.job import TowerHead

# The head already fits the labels, so without these two the loss would have almost no gradient.
LOSS_TEMPERATURE, LABEL_SMOOTHING = 2.0, 0.05
# Of the cosine distance to the embedder's own vector, on which the detection of junk depends.
ANCHOR_WEIGHT = 2.0


class TowerModel(nn.Module):
    """Outputs the logits that `head` gives the unit vector of `network`, and that vector.

    The logits are those of the classes of `network`, then that of other food if `head` has components for it.
    With `from_tokens`, its input is the tokens that enter the last block, and only later layers train.
    """

    head_weights: torch.Tensor
    head_bias: torch.Tensor

    def __init__(self, network: Any, head: TowerHead, *, from_tokens: bool) -> None:
        super().__init__()
        self.network, self._from_tokens = network, from_tokens
        self.register_buffer("head_weights", torch.tensor(head.weights, dtype=torch.float32))
        self.register_buffer("head_bias", torch.tensor(head.bias, dtype=torch.float32))
        classifiers = network.get_classifier()
        self._classifiers = list(classifiers) if isinstance(classifiers, tuple) else [classifiers]
        frozen_parts = list(self._classifiers)
        if is_siglip_tower(network.pretrained_cfg):
            # Fine-tuning is more robust with the embedding layers frozen (Kumar et al., 2022).
            frozen_parts += [network.patch_embed, network.pos_embed]
            if from_tokens:  # The block's first layer norm would cost a further matrix product in each step.
                frozen_parts += [network.blocks[:-1], network.blocks[-1].norm1]
        for part in frozen_parts:
            part.requires_grad_(False)

    def extract_features(self, inputs: torch.Tensor) -> torch.Tensor:
        """Return the pooled vectors of `inputs`, before normalisation."""
        network = self.network
        tokens = (
            network.norm(network.blocks[-1](inputs))
            if self._from_tokens
            else network.forward_features(inputs)
        )
        features: torch.Tensor = network.forward_head(tokens, pre_logits=True).flatten(1)
        return features

    def forward(self, inputs: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the logits and the unit vectors of `inputs`, in float32."""
        vectors, class_count = (
            functional.normalize(self.extract_features(inputs).float()),
            self.network.num_classes,
        )
        with torch.autocast(
            inputs.device.type, enabled=False
        ):  # A logit is a small difference of large terms.
            logits = vectors @ self.head_weights + self.head_bias
        if logits.shape[1] > class_count:
            logits = torch.cat(
                [logits[:, :class_count], logits[:, class_count:].logsumexp(1, keepdim=True)], dim=1
            )
        return logits, vectors

    def compute_losses(
        self, logits: torch.Tensor, targets: torch.Tensor, cosine_distances: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Return each photo's cross-entropy on `targets`, and its total loss with `cosine_distances`."""
        class_losses = functional.cross_entropy(
            logits / LOSS_TEMPERATURE, targets, reduction="none", label_smoothing=LABEL_SMOOTHING
        )
        return class_losses, class_losses + ANCHOR_WEIGHT * cosine_distances

    @torch.no_grad()
    def install_head(self, features: torch.Tensor) -> None:
        """Copy the classes' weights into the network's own classifier, scaled by the norm of `features`.

        They have no bias, so the network ranks the classes as the head does although it does not normalise.
        """
        weight = self.head_weights[:, : self.network.num_classes].T / features.norm(dim=1).mean()
        for classifier in self._classifiers:
            layer = [module for module in classifier.modules() if isinstance(module, nn.Linear | nn.Conv2d)][
                -1
            ]
            layer.weight.copy_(weight.reshape(layer.weight.shape))
            if layer.bias is not None:
                layer.bias.zero_()
