"""Reads `perfly report --json`."""

import json

from support.environment import perfly


def report_json(path, *options, **run_options):
    return json.loads(perfly("report", "--json", "-i", path, *options, **run_options).stdout)


def counts(path, keys, *options, measure="samples", event=0):
    """Maps the values of the sort keys, a tuple if there are several, to a measure."""
    report = report_json(path, "-s", keys, "-g", "none", *options)
    names = report["keys"]
    rows = report["events"][event]["rows"] if report["events"] else []
    return {tuple(row[name] for name in names) if len(names) > 1 else row[names[0]]: row[measure] for row in rows}


def sample_count(path, **run_options):
    return report_json(path, "--stats", **run_options)["records"].get("SAMPLE", 0)
