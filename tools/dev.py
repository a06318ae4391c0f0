"""Every development task. Needs only Python 3.11 or newer, and fetches the rest."""

from __future__ import annotations

import argparse
import signal
import sys
from pathlib import Path

sys.path[0] = str(Path(__file__).resolve().parent.parent)

from tools import blender, build, checks, official_bpy
from tools.benchmark import report
from tools.workspace import ROOT, SetupError


def parser() -> argparse.ArgumentParser:
    main = argparse.ArgumentParser(description=__doc__)
    tasks = main.add_subparsers(dest="task", required=True)
    tasks.add_parser("blender", help="run Blender with this checkout enabled; all arguments are Blender's")
    test = tasks.add_parser("test", help="run every check; other arguments go to pytest", allow_abbrev=False)
    test.add_argument("--only", action="append", choices=checks.STAGES, default=[], help="a stage; may be repeated")
    test.add_argument("--bpy", choices=official_bpy.RELEASES, help="run the Blender tests on this official bpy wheel")
    demo = tasks.add_parser("demo", help="transfer the built-in face, and write a .blend, a .glb and a picture")
    demo.add_argument("--output", type=Path, default=ROOT / "out", help="the folder to write to (default: out)")
    zips = tasks.add_parser("build", help="make the extension's zips")
    zips.add_argument("--output", type=Path, default=ROOT / "dist", help="the folder to write to (default: dist)")
    bench = tasks.add_parser("bench", help="measure speed and quality beside Surface Deform")
    bench.add_argument("cases", nargs="*", help=f"default: all of {report.listing()}")
    bench.add_argument("--write", action="store_true", help="also put the tables into docs/benchmarks.md")
    return main


def main(arguments: list[str]) -> int:
    if arguments[:1] == ["blender"]:
        return blender.run(*arguments[1:])
    options, rest = parser().parse_known_args(arguments)
    if options.task == "test":
        return checks.run(options.only or ["blender"] * bool(options.bpy), rest, options.bpy)
    options = parser().parse_args(arguments)
    if options.task == "demo":
        return blender.run_module("tools.demo", [str(options.output.resolve())])
    if options.task == "bench":
        report.run(options.cases, options.write)
    else:
        print(*build.build(options.output), sep="\n")
    return 0


if __name__ == "__main__":
    # Unwinding stops Blender and removes its profile.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        sys.exit(main(sys.argv[1:]))
    except SetupError as error:
        sys.exit(str(error))
