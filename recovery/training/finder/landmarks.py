"""`facemend train landmarks`: the dlib predictor that corrects the face network. Run it after `train face`."""

import argparse
from collections.abc import Iterator
from pathlib import Path

import dlib
import numpy as np
from tqdm import trange

from recovery.faces import shape
from recovery.faces.landmarks import BOX, SIDE, Canvas, place_landmarks
from recovery.faces.network import Look, look
from recovery.faces.pose import Pose
from recovery.parallel import use_one_thread
from recovery.paths import WEIGHTS
from recovery.training.finder.studio import Studio


def _looks(studio: Studio, count: int, seed: int) -> Iterator[tuple[Look, np.ndarray]]:
    """What the network makes of covered portraits from a rough pose, with the true points."""
    rng = np.random.default_rng(seed)
    for _ in trange(count, disable=None):
        portrait = studio.portrait(rng, covered=0.5)
        centre, axis = Pose.of(portrait.points)
        shift, turn = rng.normal(0, 0.03, (2, 2)) @ [1, 1j]
        yield look(portrait.pixels, Pose(centre + shift * axis, axis * (1 + turn))), portrait.points


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(prog="facemend train landmarks")
    parser.add_argument("--work", type=Path, required=True, help="the folder of the steps `labels` and `props`")
    parser.add_argument("--out", type=Path, default=WEIGHTS)
    parser.add_argument("--faces", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args(argv)
    use_one_thread()

    studio = Studio(args.work, limit=args.faces)
    upright = [shape.transform(points, Pose.of(points).frame(SIDE, 0.78 * SIDE)) for points in studio.landmarks]
    canvas = Canvas(np.rint(np.mean(upright, axis=0)))
    pictures, targets = [], []
    for seen, truth in _looks(studio, args.faces, args.seed):
        wanted = np.rint(canvas.template + (truth - seen.landmarks) @ np.linalg.inv(canvas.to_photo(seen)))
        pictures.append(canvas.draw(seen))
        targets.append([dlib.full_object_detection(BOX, [dlib.point(int(x), int(y)) for x, y in wanted])])

    options = dlib.shape_predictor_training_options()
    options.cascade_depth, options.num_trees_per_cascade_level, options.tree_depth = 4, 80, 3
    options.oversampling_amount = 1  # the first start is the mean shape, which is the only one that we use
    options.nu, options.feature_pool_size, options.num_test_splits, options.lambda_param = 0.05, 800, 60, 0.06
    options.random_seed = str(args.seed)
    dlib.train_shape_predictor(pictures, targets, options).save(str(args.out / "landmarks.dat"))
    np.save(args.out / "landmarks-template.npy", canvas.template)

    errors = [
        [shape.landmark_error(points, truth) for points in (seen.landmarks, place_landmarks(seen, folder=args.out))]
        for seen, truth in _looks(Studio(args.work, validation=True), min(args.faces, 1000), args.seed)
    ]
    print("Validation error: {:.2%} from the network, {:.2%} after the predictor".format(*np.median(errors, axis=0)))
