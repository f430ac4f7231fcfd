"""Restore the hidden part of a face: clusters, dictionaries, sparse coding, refinement and blending."""

from recovery.restore.dictionaries import DictionaryError
from recovery.restore.photo import METHODS, Restoration, restore_photo

__all__ = ["METHODS", "DictionaryError", "Restoration", "restore_photo"]
