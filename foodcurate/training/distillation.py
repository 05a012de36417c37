"""A timm classifier with a second head that regresses the embedder's vectors."""

from typing import Any

import torch
from torch import nn
from torch.nn import functional

DISTILLATION_WEIGHT = 8.0
CLASSIFIER_L2_PENALTY = 10.0
EMBEDDING_RIDGE_PENALTY = 0.5


class DistillationModel(nn.Module):
    """Outputs the logits of `network`, and a vector of `embedding_dim` predicted from its features.

    A teacher embedding carries far more information about a photo than one label does.
    """

    def __init__(self, network: Any, embedding_dim: int) -> None:
        super().__init__()
        self.network = network
        with torch.no_grad():
            logits, features = self._run_network(torch.randn(2, *network.eval().pretrained_cfg["input_size"]))
            heads = network.get_classifier()
            self._linear_heads = list(
                filter(_is_linear_layer, heads if isinstance(heads, tuple) else (heads,))
            )
            head_logits = [
                functional.linear(features, head.weight.flatten(1), head.bias) for head in self._linear_heads
            ]
        # A few networks have more than one linear layer after their features. Their head stays random.
        if not head_logits or not torch.allclose(torch.stack(head_logits).mean(dim=0), logits, atol=1e-3):
            self._linear_heads = []
        self.embedding_head = nn.Linear(features.shape[1], embedding_dim)

    def _run_network(self, pixels: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        feature_maps = self.network.forward_features(pixels)
        return self.network.forward_head(feature_maps), self.network.forward_head(
            feature_maps, pre_logits=True
        ).flatten(1)

    def extract_features(self, pixels: torch.Tensor) -> torch.Tensor:
        """Return the pooled features of `pixels`, which both heads take."""
        return self._run_network(pixels)[1]

    def forward(self, pixels: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Return the logits and the predicted teacher embeddings of `pixels`, in float32."""
        logits, features = self._run_network(pixels)
        return logits.float(), self.embedding_head(features).float()

    def compute_losses(
        self, logits: torch.Tensor, targets: torch.Tensor, cosine_distances: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Return each photo's cross-entropy on `targets`, and its total loss with `cosine_distances`."""
        class_losses = functional.cross_entropy(logits, targets, reduction="none")
        return class_losses, class_losses + DISTILLATION_WEIGHT * cosine_distances

    def fit_heads(
        self,
        features: torch.Tensor,
        targets: torch.Tensor,
        teacher_embeddings: torch.Tensor,
        sample_weights: torch.Tensor,
    ) -> None:
        """Initialise the heads on frozen `features`, since random heads would distort pretrained features.

        The classifier is a logistic regression on `targets`, and the other a ridge regression on
        `teacher_embeddings`.
        """
        mean = features.mean(dim=0)
        std = (features - mean).square().mean().sqrt().clamp(min=1e-6)
        inputs = (features - mean) / std
        class_weight = torch.zeros(
            targets.shape[1], inputs.shape[1], device=inputs.device, requires_grad=True
        )
        optimiser = torch.optim.LBFGS([class_weight], max_iter=60, line_search_fn="strong_wolfe")

        def compute_loss() -> torch.Tensor:
            optimiser.zero_grad()
            losses = functional.cross_entropy(inputs @ class_weight.T, targets, reduction="none")
            loss = (sample_weights @ losses + CLASSIFIER_L2_PENALTY * class_weight.square().sum()) / len(
                inputs
            )
            loss.backward()
            return loss

        optimiser.step(compute_loss)
        ridge = EMBEDDING_RIDGE_PENALTY * len(inputs) * torch.eye(inputs.shape[1], device=inputs.device)
        solution = torch.linalg.solve(
            (inputs.T @ inputs + ridge).cpu(), (inputs.T @ teacher_embeddings).cpu()
        )
        fitted_heads = [
            *((head, class_weight) for head in self._linear_heads),
            (self.embedding_head, solution.T.to(inputs.device)),
        ]
        with torch.no_grad():
            for head, weight in fitted_heads:
                head.weight.copy_((weight / std).view_as(head.weight))
                head.bias.copy_(-(weight / std) @ mean)


def _is_linear_layer(head: Any) -> bool:
    return isinstance(head, nn.Linear | nn.Conv2d) and head.bias is not None
