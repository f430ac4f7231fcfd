"""`facemend train STEP`: make the shipped weights."""

from recovery.commands import dispatch

STEPS = {
    "labels": ("recovery.training.fairface:main", "place landmarks on FairFace with the teacher models"),
    "props": ("recovery.training.finder.props:main", "gather scenery and occluders from Debian's packages"),
    "detector": ("recovery.training.finder.detector:main", "the network that proposes faces"),
    "face": ("recovery.training.finder.face:main", "the network that places and masks a face"),
    "landmarks": ("recovery.training.finder.landmarks:main", "the dlib predictor that corrects the landmarks"),
    "dictionaries": ("recovery.training.dictionaries:main", "restoration's dictionaries, from FairFace or your photos"),
    "refiner": ("recovery.training.refiner.train:main", "the network that finishes a restored face"),
    "portraits": ("recovery.training.portraits:main", "the average faces that lend a restored face its lines"),
    "features": ("recovery.training.features:main", "the built-in features of identification"),
    "cohort": ("recovery.training.cohort:main", "the synthetic strangers that calibrate small galleries"),
    "demo": ("recovery.training.demo:main", "the demo's synthetic people"),
}


def main(argv: list[str]) -> int:
    return dispatch("facemend train", STEPS, argv)
