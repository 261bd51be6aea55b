"""Stacks in the folded form that flame graph tools read: folded_stacks.py perf.data"""

import collections
import sys

import perfly

periods: collections.Counter[str] = collections.Counter()
with perfly.open(sys.argv[1]) as recording:
    for sample in recording.samples(recording.events[0].name):
        names = [frame.symbol or "[unknown]" for frame in reversed(sample.stack)]
        periods[";".join([sample.sample_comm, *names])] += sample.sample_period

for stack, period in sorted(periods.items()):
    print(stack, period)
