"""Run as a script: read a folder into a store, go through its days, and print the peak memory."""

import resource
import sys
import time

from hpfin.ticks import features, momentum, read_ticks

if __name__ == "__main__":
    start = time.perf_counter()
    ticks = read_ticks(sys.argv[2:], store=sys.argv[1])
    read, rows = time.perf_counter(), 0
    for day in ticks:
        momentum(day)
        rows += len(features(day, dtype="float32"))
    events = ticks.check["quotes"] + ticks.check["trades"]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    print(events, rows, peak, read - start, time.perf_counter() - read)
