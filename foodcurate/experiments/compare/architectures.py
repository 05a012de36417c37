"""The papers' network architectures. Each takes pixel values from 0 to 1."""

from collections.abc import Callable
from functools import partial

import torch
from torch import nn
from torchvision.transforms import Normalize

from foodcurate.experiments.compare.system import translate_missing_weights_error
from foodcurate.models.devices import get_memory_format
from foodcurate.models.hub import load_timm_model


def build_plain_cnn(class_count: int, *, batch_norm: bool = False) -> nn.Sequential:
    """Return the CNN of paper1, for 224-pixel inputs."""
    layers: list[nn.Module] = []
    for input_channels, output_channels in ((3, 32), (32, 64), (64, 128), (128, 256)):
        normalisation = [nn.BatchNorm2d(output_channels)] if batch_norm else []
        # Max pooling commutes with ReLU, and is cheaper first.
        layers += [nn.Conv2d(input_channels, output_channels, 3), *normalisation, nn.MaxPool2d(2), nn.ReLU()]
    return _initialise_glorot(*layers, nn.Flatten(), *build_head(256 * 12 * 12, 256, class_count))


def build_fruit_cnn(class_count: int) -> nn.Sequential:
    """Return the CNN of paper3, for 227-pixel inputs. Strides, padding, pooling and dropout are AlexNet's."""
    layers: list[nn.Module] = [Normalize(0.5, 0.5)]
    for convolution in (
        nn.Conv2d(3, 48, 11, stride=4),
        nn.Conv2d(48, 128, 5, padding=2),
        nn.Conv2d(128, 128, 3, padding=1),
    ):
        layers += [convolution, nn.MaxPool2d(3, 2), nn.ReLU()]
    hidden_layer, relu, output_layer = build_head(128 * 6 * 6, 512, class_count)
    return _initialise_glorot(*layers, nn.Flatten(), hidden_layer, relu, nn.Dropout(0.5), output_layer)


FROM_SCRATCH_ARCHITECTURES: dict[str, Callable[[int], nn.Sequential]] = {
    "plain": build_plain_cnn,
    "plain with batch normalisation": partial(build_plain_cnn, batch_norm=True),
    "fruit": build_fruit_cnn,
}


def build_head(feature_dim: int, hidden_dim: int | None, class_count: int) -> nn.Sequential:
    """Return a classification head, which is linear if `hidden_dim` is None."""
    if hidden_dim is None:
        return _initialise_glorot(nn.Linear(feature_dim, class_count))
    return _initialise_glorot(
        nn.Linear(feature_dim, hidden_dim), nn.ReLU(), nn.Linear(hidden_dim, class_count)
    )


def load_pretrained_backbone(model_name: str) -> tuple[nn.Sequential, int]:
    """Return the timm model with its input normalisation and no classifier, and its feature dimension."""
    with translate_missing_weights_error(model_name):
        network = load_timm_model(model_name, num_classes=0)
    config = network.pretrained_cfg
    return nn.Sequential(Normalize(config["mean"], config["std"]), network), network.head_hidden_size


def move_to_device(network: nn.Module, device: torch.device) -> nn.Module:
    """Return `network` on `device`, in channels-last memory format."""
    return network.to(device, memory_format=get_memory_format(device))  # type: ignore[call-overload, no-any-return]


def count_weight_bytes(network: nn.Module) -> int:
    """Return the size of the parameters and buffers of `network`."""
    return sum(tensor.nbytes for tensor in network.state_dict().values())


def _initialise_glorot(*layers: nn.Module) -> nn.Sequential:
    for layer in layers:
        if isinstance(layer, nn.Conv2d | nn.Linear) and layer.bias is not None:
            nn.init.xavier_uniform_(layer.weight)
            nn.init.zeros_(layer.bias)
    return nn.Sequential(*layers)
