"""Which objects' code takes a command's page faults: live_page_faults.py COMMAND [ARGUMENT...]"""

import collections
import sys

import perfly

with perfly.capture("page-faults:u", command=sys.argv[1:], period=1) as samples:
    faults = collections.Counter(sample.object for sample in samples)

for path, count in faults.most_common():
    print(f"{count:8} {path}")
sys.exit(samples.returncode)
