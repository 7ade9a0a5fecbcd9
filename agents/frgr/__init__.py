"""Failure Reflection Guided Regularisation, for any torch module."""

from agents.frgr.forms import FORMS
from agents.frgr.regulariser import FRGR

__all__ = ["FORMS", "FRGR"]
