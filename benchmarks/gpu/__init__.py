"""The encoding and training loops on a bare GPU host, beside plain PyTorch."""
