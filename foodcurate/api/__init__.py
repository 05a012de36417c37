"""The Python API: `Project`, assembled from one mixin per stage.

Each method converts its arguments and calls one function, which it imports on use to keep start-up fast.
These modules keep string annotations, so that `inspect.signature` works without importing the result types.
"""
