"""List, fetch or choose the face descriptor."""

import argparse
import os

from recovery.identify import DescriptorError, catalogue


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="facemend models", description=__doc__)
    actions = parser.add_subparsers(dest="action", metavar="ACTION")
    actions.add_parser("list", help="show the descriptors, with * by the one in use (the default)")
    actions.add_parser("fetch", help="download sface (39 MB) and test it").add_argument(
        "name", nargs="?", choices=["sface"]
    )
    actions.add_parser("use", help="test a descriptor and make it the default").add_argument(
        "name", metavar="sface|builtin|FILE.onnx"
    )
    args = parser.parse_args(argv)
    try:
        if args.action == "fetch":
            catalogue.fetch_sface()
            print(f"sface is ready: {catalogue.sface_path()}")
        elif args.action == "use":
            _use(args.name)
        else:
            _list()
    except (DescriptorError, OSError) as error:
        parser.exit(1, f"{parser.prog}: {error}\n")
    return 0


def _use(name: str) -> None:
    if name == "sface":
        catalogue.fetch_sface()
    descriptor = catalogue.choose(name)
    print(f"The default descriptor is now {descriptor.name}. A running server re-indexes its galleries by itself.")
    if setting := os.environ.get("FACEMEND_DESCRIPTOR", "").strip():
        print(f"FACEMEND_DESCRIPTOR is set to {setting}, and goes before this choice until it is unset.")


def _list() -> None:
    chosen = catalogue.chosen()
    state = "Fetched." if catalogue.sface_path().is_file() else "Not fetched: run `facemend models fetch`."
    rows = {"sface": f"OpenCV's SFace, Apache-2.0. {state}", "builtin": "Always there, and names far fewer people."}
    rows.setdefault(chosen, "Your own ONNX file.")
    in_use = "builtin" if catalogue.awaiting_download() else chosen
    for name, about in rows.items():
        print(f"{'*' if name == in_use else ' '} {name:8} {about}")
    catalogue.load_descriptor()  # says what is wrong with the one in use, if anything is
