"""`facemend benchmark PART`: measure the product on the prepared benchmark sets."""

from recovery.commands import dispatch

PARTS = {
    "faces": ("recovery.evaluation.faces:main", "detection, masks and fairness"),
    "restoration": ("recovery.evaluation.restoration:main", "the recovery paper's figures, known people, fairness"),
}


def main(argv: list[str]) -> int:
    return dispatch("facemend benchmark", PARTS, argv)
