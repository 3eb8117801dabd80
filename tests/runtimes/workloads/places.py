"""Stays in known places, and writes the interpreter's own traceback of each to the file PLACE.

    places.py spin|sleep|hang PLACE...
"""
import asyncio
import ctypes
import functools
import os
import sys
import threading
import time
import traceback

MANNER = sys.argv[1]
SECONDS = 0.06
KEPT = []  # code that is freed at once has no lines


def recognised():
    time.sleep(0.25)


def name_of(code):
    return getattr(code, "co_qualname", code.co_name)


def spin():
    end = time.thread_time() + SECONDS
    while time.thread_time() < end:
        for _ in range(2000):
            pass


def sleep():
    for _ in range(int(SECONDS / 0.02)):
        time.sleep(0.02)


def hang():
    print("ready", flush=True)
    time.sleep(1000)


def stay():
    """The traceback is outermost first, as a regular expression."""
    with open(PLACE, "w", encoding="utf-8") as out:
        for frame, line in reversed(list(traceback.walk_stack(sys._getframe(1)))):
            place = f"{name_of(frame.f_code)}@{frame.f_code.co_filename}:{line};"
            out.write(place.replace(".", "[.]"))
    spin() if MANNER == "spin" else sleep() if MANNER == "sleep" else hang()


class Shop:
    def __init__(self):
        self.größe_計算()

    def größe_計算(self):
        self.𠮷(3)

    def 𠮷(self, depth):
        if depth:
            return self.𠮷(depth - 1)
        return stay()


def methods():
    Shop()


def constructor():
    class Warm:
        def __init__(self, last):
            if last:
                stay()

    for turn in range(200):
        Warm(turn == 199)


def numbers():
    yield 1
    yield stay()


def relay():
    yield from numbers()


def generator():
    for _ in relay():
        pass


async def fetch():
    await asyncio.sleep(0)
    stay()


async def serve():
    await fetch()


def coroutine():
    asyncio.run(serve())


def compare(left, right):
    stay()
    return 0


def callback():
    kind = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
    ctypes.CDLL(None).qsort((ctypes.c_int * 2)(), 2, 4, kind(compare))


def foreign_thread():
    """A thread that Python did not start."""
    libc, handle = ctypes.CDLL(None), ctypes.c_ulong()
    start = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: stay())
    libc.pthread_create(ctypes.byref(handle), None, start, None)
    libc.pthread_join(handle, None)


def thread():
    idle = functools.partial(threading.Thread, target=threading.Event().wait, daemon=True)
    for each in [idle() for _ in range(5)]:
        each.start()
    worker = threading.Thread(target=methods)
    worker.start()
    for each in [idle() for _ in range(5)]:
        each.start()
    worker.join()


def child():
    if os.fork():
        os.wait()
    else:
        recognised()
        stay()
        os._exit(0)


def far_lines():
    """Lines far apart, going back, and long stretches on one line."""
    body = "x = 0\n" + "\n" * 700 + "x = [" + "str(x), " * 200 + "]\nmax(x,\n" + "\n" * 300 + "key=key)\n"
    turns = iter(range(200))
    code = compile(body, "far ü.py", "exec")
    KEPT.append(code)
    exec(code, {"key": lambda _: next(turns) or stay() or 0})


recognised()
for PLACE in sys.argv[2:]:
    globals()[PLACE]()
time.sleep(0.1)
