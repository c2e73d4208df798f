"""The `search` suite on one thread, with knear compiled for AVX2 alone. The rivals are as built."""

import os
import subprocess
import sys

from benchmarks.race import Options

AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma,+bmi,+bmi2,+popcnt,+lzcnt"}


def run(options: Options) -> None:
    words = ["search", "--threads", "1", "--only", options.only]
    words += ["--data", str(options.data)] if options.data else []
    printed = subprocess.check_output(
        [sys.executable, "-m", "benchmarks", *words], env=os.environ | AVX2, encoding="utf-8"
    )
    print(printed.replace("### ", "### With AVX2 alone: "))
