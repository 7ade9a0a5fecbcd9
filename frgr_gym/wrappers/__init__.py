"""Our environments in the forms that other libraries expect. Each wrapper takes a single or a vector environment."""

from frgr_gym.wrappers.observations import FlatObservation, FloatObservation, MaskInObservation
from frgr_gym.wrappers.padding import PadObjects

__all__ = ["FlatObservation", "FloatObservation", "MaskInObservation", "PadObjects"]
