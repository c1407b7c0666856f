"""A stand-in for the little of PyTorch that the adapter meets."""

from . import _C
from .tensors import *
