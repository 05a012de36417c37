"""Pretrained image and text encoders, devices, the model hub, and nearest-neighbour search."""
