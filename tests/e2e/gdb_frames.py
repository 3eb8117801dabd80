"""For gdb: prints each thread's real frames from the root, as three hex digits of their places."""
import re

import gdb

gdb.execute("set backtrace past-main on")
gdb.execute("set backtrace past-entry on")
for thread in gdb.selected_inferior().threads():
    thread.switch()
    frame, places = gdb.newest_frame(), []
    while frame:
        if frame.type() == gdb.NORMAL_FRAME:
            address = frame.pc() - bool(places)
            symbol = gdb.execute(f"info symbol {address}", to_string=True)
            offset = re.search(r" \+ (\d+) in section", symbol)
            places.append((int(offset[1]) if offset else address) & 0xFFF)
        frame = frame.older()
    print("frames", "".join(f"{place:x} " for place in reversed(places)))
