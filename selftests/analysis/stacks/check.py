#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Usage: check.py SEED_DIR BLOCK_CSV IMAGE_DIR

Compares what a trace says of each sector with the stamp that the disk's image holds there. A file,
offset or origin must be right or absent, and present wherever the layers allow.
"""
import collections
import csv
import glob
import json
import os
import re
import sys

SECTOR = 512


def load_rows(path):
    """Returns each row that moved a disk's data, with its sectors that were not written later."""
    with open(path) as table:
        rows = [row for row in csv.DictReader(table) if row["op"] in ("REQ_OP_READ", "REQ_OP_WRITE")]
    written = set()
    for row in sorted(rows, key=lambda row: -int(row["time_ns"])):
        row["disk"] = re.sub(r"\d+$", "", row["device_name"])
        first = int(row["sector"])
        places = {(row["disk"], first + i) for i in range(int(row["bytes"]) // SECTOR)}
        row["sectors"] = sorted(sector for _, sector in places - written)
        if row["op"] == "REQ_OP_WRITE":
            written |= places
    return rows


class Check:
    def __init__(self, directory, images):
        with open(f"{directory}/plan.json") as plan:
            self.plan = json.load(plan)
        self.files = self.plan["files"]
        self.by_path = {path: name for name, file in self.files.items() for path in file["paths"]}
        self.by_inode = {}
        for listing in glob.glob(f"{directory}/*.inodes"):
            with open(listing) as lines:
                for path, device, inode in map(str.split, lines):
                    self.by_inode[device, inode] = self.by_path[path]
        self.images = {name: os.open(f"{images}/{name}", os.O_RDONLY) for name in os.listdir(images)}
        self.faults = collections.Counter()
        self.examples = {}
        # The offsets of each file that were seen at all, and that were named in full.
        self.seen = collections.defaultdict(set)
        self.named = collections.defaultdict(set)

    def fault(self, what, row):
        self.faults[what] += 1
        self.examples.setdefault(what, {key: row[key] for key in row if key != "sectors"})

    def file_of(self, row):
        return self.by_inode.get((row["file_device"], row["inode"]))

    def stamp(self, row, sector):
        words = os.pread(self.images[row["disk"]], 64, sector * SECTOR).split()
        if len(words) < 5 or words[0] != b"STAMP" or not words[3].isdigit():
            return None
        writer, file = words[1].decode(errors="replace"), words[2].decode(errors="replace")
        return (writer, file, int(words[3])) if file in self.files else None

    def check_sector(self, row, sector):
        writing = row["op"] == "REQ_OP_WRITE"
        origin, claimed = row["origin_comm"], self.file_of(row)
        stamp = self.stamp(row, sector)
        if not stamp:
            # The rest of a large folio is written with it, before anyone has written there.
            if claimed and origin and (writing or row["class"] != "readahead"):
                self.fault(f"{claimed} is named for a sector that is not its own", row)
            return
        writer, file, offset = stamp
        self.seen[file, writing].add(offset)
        if claimed and claimed != file:
            self.fault(f"{file} is called {claimed}", row)
        elif claimed and row["file_offset"] and \
                int(row["file_offset"]) + (sector - int(row["sector"])) * SECTOR != offset:
            self.fault(f"{file} has a wrong offset", row)
        elif writing and origin and origin != writer:
            self.fault(f"{writer}'s write is put down to {origin}", row)
        elif not writing and origin and claimed and origin != self.files[file]["reader"]:
            self.fault(f"the read of {file} is put down to {origin}", row)
        elif claimed and origin:
            self.named[file, writing].add(offset)

    def check_row(self, row):
        if row["origin_comm"].startswith("kworker"):
            self.fault("a worker is an origin", row)
        if row["incomplete"] not in ("0", "false"):
            self.fault("records were lost", row)
        # With only the block layer, a file has its numbers and no path.
        if self.by_path.get(row["path"]) != self.file_of(row) and \
                (row["path"] or self.plan["options"] != "-l block"):
            self.fault("a path is not its inode's", row)
        if row["disk"] in self.images:
            for sector in row["sectors"]:
                self.check_sector(row, sector)
        elif self.file_of(row):
            self.fault(f"bytes count on {row['device_name']} as well as on the disks", row)

    def check_file(self, name, file):
        """Prints how much of the file has a name, and returns whether that is enough."""
        sectors = sum(size for _, _, size in file["writes"]) // SECTOR
        written, read = len(self.named[name, True]), len(self.named[name, False])
        # A process filter leaves out what has no origin.
        lost = 0 if "--cgroup" in self.plan["options"] else sectors - len(self.seen[name, True])
        print(f"{name}: of {sectors} sectors, {written} written and {read} read are named, "
              f"and {lost} are missing")
        return not lost and (written == sectors or not file["all_writes"]) and \
            (read == sectors or not file["all_reads"])


def main(directory, table, images):
    check = Check(directory, images)
    print(f"recorded with '{check.plan['options']}'")
    for stack in check.plan["stacks"]:
        print(f"{stack['name']}: {'+'.join(stack['layers'])}")
    for row in load_rows(table):
        check.check_row(row)
    short = [name for name, file in check.files.items() if not check.check_file(name, file)]
    for what, count in check.faults.items():
        print(f"WRONG, {count} times: {what}\n    {check.examples[what]}")
    if short:
        print("TOO LITTLE IS KNOWN of", *short)
    return bool(short or check.faults)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
