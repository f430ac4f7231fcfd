"""`facemend train STEP`: make the shipped weights."""

from recovery.commands import dispatch

STEPS = {
    "labels": ("recovery.training.fairface:main", "place landmarks on FairFace with the teacher models"),
}


def main(argv: list[str]) -> int:
    return dispatch("facemend train", STEPS, argv)
