"""Run benchmark suites: each is a module of `benchmarks.suites` with a `run(options)`."""

import argparse
import importlib
import pkgutil
from contextlib import nullcontext
from pathlib import Path

from benchmarks import record, suites
from benchmarks.race import Options


def main() -> None:
    names = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suite", nargs="*", default=["search"], help=f"any of {', '.join(names)}")
    parser.add_argument("--data", type=Path, help="folder of real data (see docs/benchmarks.md)")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--only", default="", help="run just the rows whose label contains this")
    parser.add_argument(
        "--record", action="store_true", help=f"write the rows to {record.FILE.name}"
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.suite) - set(names):
        parser.error(f"no suite named {', '.join(unknown)}")
    if arguments.data and not arguments.data.is_dir():
        parser.error(f"--data: {arguments.data} is not a folder")
    options = Options(arguments.data, tuple(arguments.threads), arguments.only)
    for name in arguments.suite:
        with record.recording(name, not options.only) if arguments.record else nullcontext():
            importlib.import_module(f"{suites.__name__}.{name}").run(options)


if __name__ == "__main__":
    main()
