"""Run as a script: read a folder into a store, go through its days, and print the peak memory."""

import re
import sys
import time
from pathlib import Path

from hpfin.ticks import features, momentum, read_ticks

if __name__ == "__main__":
    start = time.perf_counter()
    ticks = read_ticks(sys.argv[2:], store=sys.argv[1])
    read, rows = time.perf_counter(), 0
    for day in ticks:
        momentum(day)
        rows += len(features(day, dtype="float32"))
    events = ticks.check["quotes"] + ticks.check["trades"]
    # getrusage would count the parent's peak too.
    peak = 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])
    print(events, rows, peak, read - start, time.perf_counter() - read)
