"""For scripts/soak: watches every process named bprof*, until the one whose pid is given ends."""
import os
import sys
import time
from pathlib import Path

INTERVAL = 0.1
MOST_PERCENT = 0.5
MOST_MB = 100


def kilobytes(rollup: str, name: str) -> int:
    return sum(int(line.split()[1]) for line in rollup.splitlines() if line.startswith(name))


def measure(seconds: dict[str, float]) -> tuple[float, float]:
    """Notes each process's CPU time, and gives their total PSS and RSS in MB."""
    pss = rss = 0
    for process in Path("/proc").glob("[0-9]*"):
        try:
            status = (process / "stat").read_text()
            if "(bprof" not in status:
                continue
            # The id of a process's CPU clock, which counts its dead threads too.
            used = time.clock_gettime(~int(process.name) << 3 | 2)
            seconds[f"{process.name} {status.rpartition(')')[2].split()[19]}"] = used
            rollup = (process / "smaps_rollup").read_text()
        except OSError:
            continue
        pss += kilobytes(rollup, "Pss:")
        rss += kilobytes(rollup, "Rss:")
    return pss * 1024 / 1e6, rss * 1024 / 1e6


def main() -> None:
    seconds: dict[str, float] = {}
    cpus = os.cpu_count() or 1
    began = row_began = time.monotonic()
    row: list[tuple[float, float]] = []
    charged = peak = 0.0
    print("minute  % of machine  PSS median  PSS peak  RSS median  RSS peak (MB)", flush=True)
    while Path("/proc", sys.argv[1]).exists():
        row.append(measure(seconds))
        peak = max(peak, row[-1][0])
        now, used = time.monotonic(), sum(seconds.values())
        if now - row_began >= 60:
            pss, rss = (sorted(column) for column in zip(*row))
            percent = 100 * (used - charged) / (now - row_began) / cpus
            print(f"{(now - began) / 60:6.0f}{percent:14.3f}{pss[len(pss) // 2]:12.1f}"
                  f"{pss[-1]:10.1f}{rss[len(rss) // 2]:12.1f}{rss[-1]:10.1f}", flush=True)
            row, row_began, charged = [], now, used
        time.sleep(INTERVAL)
    percent = 100 * sum(seconds.values()) / (time.monotonic() - began) / cpus
    print(f"In all: {percent:.3f} % of {cpus} CPUs, and a PSS of at most {peak:.1f} MB")
    sys.exit(percent >= MOST_PERCENT or peak >= MOST_MB)


main()
