"""`facemend benchmark PART`: measure the product on the prepared benchmark sets."""

from recovery.commands import dispatch

PARTS = {
    "pages": ("webapp.galleries.benchmark:main", "the pages of a gallery with 10,000 people and 100,000 results"),
    "faces": ("recovery.evaluation.faces:main", "detection, masks and fairness"),
    "identification": ("recovery.evaluation.identification:main", "rates on everyday photos, by gallery size"),
    "paper": ("recovery.evaluation.crc_paper:main", "the masked-CRC paper's tables, and the solver's speed"),
    "restoration": ("recovery.evaluation.restoration:main", "the recovery paper's figures, known people, fairness"),
    "speed": ("recovery.evaluation.speed:main", "each stage and each interface, beside the peers"),
    "gallery": ("recovery.evaluation.gallery_size:main", "a probe's time in a gallery of 100,000 photos"),
    "web": ("webapp.ops.benchmarks.web:main", "what the service adds to the library's time"),
    "load": ("webapp.ops.benchmarks.load:main", "20 clients at once, and a worker's memory"),
}


def main(argv: list[str]) -> int:
    return dispatch("facemend benchmark", PARTS, argv)
