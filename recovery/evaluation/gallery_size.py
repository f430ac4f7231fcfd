"""`facemend benchmark gallery`: how a probe's time grows with the gallery, on random templates and one core."""

import argparse
import resource
import time
from pathlib import Path

import numpy as np

from recovery import pipeline
from recovery.evaluation.timing import race, timed
from recovery.identify import Template
from recovery.images import load_photo
from recovery.parallel import use_one_thread


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="facemend benchmark gallery", description=__doc__)
    parser.add_argument("--sets", type=Path, required=True, help="the prepared benchmark sets")
    parser.add_argument("--photos", type=int, default=100_000, help="in the large gallery, each of another person")
    args = parser.parse_args(argv)
    use_one_thread()
    people, rng = pipeline.enroll(), np.random.default_rng(0)
    sets = [sorted(args.sets.glob(f"wild/probes/{name}/*/*"))[::20] for name in ("clean", "mask")]
    photo = load_photo(sets[0][0])
    real = people.descriptor.template(photo, pipeline.find_subject(photo))

    print("| Gallery | Uncovered, ms | Masked, ms | One more enrolment, ms | Peak, MB |\n|---|---|---|---|---|")
    for size in (1000, args.photos):
        for name in map(str, range(len(people.gallery), size)):
            vectors = np.r_[rng.integers(-40, 41, len(real.vectors) - 2, np.int8), real.vectors[-2:]]
            people.gallery.add(name, name, Template(real.descriptor, vectors))
        people.gallery.refresh()
        bare, masked = (race([timed(lambda path: pipeline.analyse(path, people))], paths)[0] for paths in sets)
        start = time.monotonic()
        entry = people.add("Newcomer", sets[0][0])
        assert pipeline.analyse(sets[0][0], people).faces[0].candidates[0].name == "Newcomer"
        enrolment = 1000 * (time.monotonic() - start)
        people.remove(entry)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"| {size:,} | {bare:.1f} | {masked:.1f} | {enrolment:.0f} | {peak:.0f} |", flush=True)
