"""Runs the libFuzzer targets of this folder; docs/testing.md says how."""
