"""Programs that are hard to profile. The argument names one."""
import ctypes
import sys
import threading
import time


def burn(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for _ in range(500):
            pass


def contend():
    burn(0.2)


def gil():
    threads = [threading.Thread(target=contend) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def even(seconds):
    burn(seconds)


def odd(seconds):
    burn(seconds)


def run_made(turn, seconds, padding=0):
    """Each function is freed before the next, much like it, is made at the same address."""
    source = f"def made_{turn:03}():\n" + "\n" * (turn % 2) + "    task(seconds)" + "; task" * padding
    scope = {"task": odd if turn % 2 else even, "seconds": seconds}
    exec(compile("\n" + source, "<made>", "exec"), scope)
    scope.pop(f"made_{turn:03}")()


def reuse():
    for turn in range(300):
        run_made(turn, 0.002)


def replace():
    """The first of each pair lasts long enough to be leased. Its size gives it a new address."""
    for pair in range(6):
        run_made(2 * pair, 0.15, 4 * pair)
        run_made(2 * pair + 1, 0.03, 4 * pair)


def descend(depth):
    return descend(depth - 1) if depth else burn(0.15)


def deep():
    sys.setrecursionlimit(10000)
    descend(2000)


def take_both(first, second, barrier):
    with first:
        barrier.wait()
        second.acquire()


def take_left(*locks):
    take_both(*locks)


def take_right(*locks):
    take_both(*locks)


def deadlock():
    left, right, barrier = threading.Lock(), threading.Lock(), threading.Barrier(3)
    threading.Thread(target=take_left, args=(left, right, barrier)).start()
    threading.Thread(target=take_right, args=(right, left, barrier)).start()
    barrier.wait()
    print("ready", flush=True)
    left.acquire()


def starve():
    time.sleep(0.05)


def hog():
    """Sleeps for good with the GIL held, which another thread wants."""
    threading.Thread(target=starve).start()
    print("ready", flush=True)
    ctypes.PyDLL(None).pause()


time.sleep(0.25)
globals()[sys.argv[1]]()
time.sleep(0.1)
