#!/usr/bin/env python3
"""Prints a recording's ten longest waits, with their stacks: longest_waits.py FILE"""

import heapq
import os
import sys
from collections.abc import Iterator
from ctypes import CDLL, POINTER, Structure, byref
from ctypes import c_char_p, c_int, c_size_t, c_uint32, c_uint64, c_void_p


# The library owns every struct, so only the leading members that are used need declaring.
class Frame(Structure):
    _fields_ = [("symbol", c_char_p)]


class Thread(Structure):
    _fields_ = [("pid", c_uint32), ("tid", c_uint32), ("process", c_char_p), ("name", c_char_p)]


class Sample(Structure):
    _fields_ = [
        ("event", c_char_p),
        ("thread", POINTER(Thread)),
        ("time_ns", c_uint64),
        ("woken_ns", c_uint64),
        ("weight_ns", c_uint64),
        ("length_ns", c_uint64),
        ("whole_length_ns", c_uint64),
        ("cpu", c_uint32),
        ("state", c_int),
        ("reason", c_char_p),
        ("leaf", POINTER(Frame)),
        ("chain", POINTER(POINTER(Frame))),
        ("depth", c_size_t),
    ]


def waits(path: str) -> Iterator[tuple[int, str, str]]:
    """Yields each wait's length, thread and stack."""
    bprof = CDLL("libbprof.so.0")
    bprof.bprof_report_create.restype = c_void_p
    bprof.bprof_report_error.restype = c_char_p
    report = c_void_p(bprof.bprof_report_create())
    sample = POINTER(Sample)()

    def checked(result: int) -> int:
        if result < 0:
            raise OSError(-result, bprof.bprof_report_error(report).decode())
        return result

    try:
        checked(bprof.bprof_report_open(report, os.fsencode(path)))
        checked(bprof.bprof_report_set_mode(report, b"off-cpu"))
        while checked(bprof.bprof_report_next_sample(report, byref(sample))):
            wait = sample[0]
            stack = b" < ".join(wait.chain[i][0].symbol for i in range(wait.depth))
            yield wait.length_ns, wait.thread[0].name.decode(), stack.decode()
    finally:
        bprof.bprof_report_destroy(report)


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    try:
        for length, thread, stack in heapq.nlargest(10, waits(sys.argv[1])):
            print(f"{length / 1e6:10.3f} ms  {thread}  {stack}")
    except OSError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
