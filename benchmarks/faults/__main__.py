"""Runs the trials that are named, or all. The exit status is 1 if any case loses something, or hides its cause."""

import argparse
import contextlib
import os
import sys
import tempfile

from benchmarks import report
from benchmarks.faults import accidents, inputs, unattended
from benchmarks.faults.rig import Fault, Rig
from flows.server import credentials, prefect_server

TRIALS = {
    "kills": accidents.kills,
    "crowd": accidents.two_jobs_and_two_editors,
    "disk": accidents.a_full_disk,
    "mounts": unattended.a_full_or_read_only_file_system,
    "slips": unattended.an_operators_slips,
    "damage": accidents.a_damaged_file,
    "limits": inputs.each_limit,
    "forms": inputs.files_as_they_are_saved,
    "text": inputs.names_that_look_like_code,
}


def outcomes(trial: str, rig: Rig) -> list[bool]:
    passed = []
    for case in TRIALS[trial](rig):
        try:
            case()
            passed.append(True)
        except Fault as fault:
            print(f"{trial}, case {len(passed) + 1}: {fault}", file=sys.stderr)
            passed.append(False)
    return passed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trial", action="append", choices=TRIALS)
    trials = parser.parse_args().trial or TRIALS
    with tempfile.TemporaryDirectory() as scratch:
        os.environ.update(PREFECT_HOME=f"{scratch}/prefect", PREFECT_API_URL="", CUTLINE_ARCHIVE="archive")
        os.environ["PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL"] = "CRITICAL"  # as a command sets it, before its imports
        with prefect_server() as os.environ["PREFECT_API_URL"], contextlib.chdir(scratch):
            os.environ["PREFECT_API_AUTH_STRING"] = credentials()
            rig = Rig()
            results = {trial: outcomes(trial, rig) for trial in trials}
    report.table(["Trial", "Cases", "Ended well"], ((name, len(each), sum(each)) for name, each in results.items()))
    sys.exit(not all(map(all, results.values())))


if __name__ == "__main__":
    main()
