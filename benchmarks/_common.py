"""What the benchmark scripts share: timing, the MNIST option and the report's lines."""

import argparse
import time


def best_seconds(work, repeats=5):
    """Least wall time of several calls, after one call that warms caches and compiles."""
    work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def argument_parser(description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--mnist", metavar="FOLDER", help="the IDX files (default: download)")
    return parser


def report(work, measured, target, met):
    print(f"{'met   ' if met else 'MISSED'} {work}: {measured} (target: {target})", flush=True)
