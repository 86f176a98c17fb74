"""Fitted models as one safetensors file."""

from mlcore.persistence.files import load, save

__all__ = ["load", "save"]
