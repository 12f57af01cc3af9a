# SPDX-License-Identifier: GPL-2.0
"""For gdb: prints the stack at the program's first fdatasync() as JSON, after the word STACK."""
import json

import gdb

ET_EXEC = b"\x02\x00"


def place(pc, mappings):
    path = next(m[-1] for m in mappings if int(m[0], 16) <= pc < int(m[1], 16))
    with open(path, "rb") as file:
        fixed = file.read(18)[16:] == ET_EXEC
    return path, pc - (0 if fixed else min(int(m[0], 16) for m in mappings if m[-1] == path))


for command in ("set backtrace past-main on", "catch syscall fdatasync", "run"):
    gdb.execute(command)
lines = gdb.execute("info proc mappings", to_string=True).splitlines()
mappings = [line.split() for line in lines if line.strip().startswith("0x")]
frames = []
frame = gdb.newest_frame()
while frame:
    if frame.type() == gdb.NORMAL_FRAME:
        path, offset = place(frame.pc(), mappings)
        frames.append({"function": frame.name(), "object": path, "offset": offset})
    frame = frame.older()
print("STACK", json.dumps(frames))
