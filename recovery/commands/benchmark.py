"""`facemend benchmark PART`: measure the product on the prepared benchmark sets."""

from recovery.commands import dispatch

PARTS = {
    "faces": ("recovery.evaluation.faces:main", "detection, masks and fairness"),
}


def main(argv: list[str]) -> int:
    return dispatch("facemend benchmark", PARTS, argv)
