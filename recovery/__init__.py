"""Find, restore and identify partly hidden faces.

    people = recovery.enroll("people")
    analysis = recovery.analyse("party.jpg", people)
    print([face.name for face in analysis.faces])
    analysis.save_restored("restored.png")

Each name is imported when it is first used, so importing the package or one of its light modules costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from recovery.identify import Candidate, Comparison, DescriptorError
    from recovery.images import Photo, PhotoError
    from recovery.pipeline import Analysis, FaceResult, People, analyse, compare, enroll
    from recovery.restore import DictionaryError, Restoration

__all__ = [
    "Analysis",
    "Candidate",
    "Comparison",
    "DescriptorError",
    "DictionaryError",
    "FaceResult",
    "People",
    "Photo",
    "PhotoError",
    "Restoration",
    "analyse",
    "compare",
    "enroll",
]

_MODULES = {
    "identify": ("Candidate", "Comparison", "DescriptorError"),
    "images": ("Photo", "PhotoError"),
    "pipeline": ("Analysis", "FaceResult", "People", "analyse", "compare", "enroll"),
    "restore": ("DictionaryError", "Restoration"),
}

if not TYPE_CHECKING:  # a type checker that saw this would accept any misspelt name

    def __getattr__(name: str) -> object:
        for module, names in _MODULES.items():
            if name in names:
                return getattr(import_module(f"recovery.{module}"), name)
        raise AttributeError(f"module 'recovery' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
