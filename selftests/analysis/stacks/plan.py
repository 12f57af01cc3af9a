#!/usr/bin/python3
# SPDX-License-Identifier: GPL-2.0
"""Usage: plan.py DIR SEED...

Plans random stacks of devices and file systems, with limits, writers, renames and readers. A seed
is a number, or a stack such as loop+raid5+xfs, named from the disk up. Each gets DIR/SEED/run.sh
for the guest, and plan.json for check.py. Every sector that is written says who wrote it and where.
"""
import json
import os
import random
import sys

SECTOR = 512
PAGE = 4096
MIB = 1 << 20
DISKS = ("vda", "vdb", "vdc")
PARTITION_MIB = 256
FILE_SYSTEMS = ("ext4", "ext4_1k", "xfs", "btrfs")
# For each layer: the devices that it takes, and whether every byte written, and every byte read,
# can be followed through it. stacks/layers.sh makes them.
LAYERS = {
    "linear": (2, True, True),
    "stripe": (2, True, True),
    "delay": (1, True, True),
    "crypt": (1, True, True),
    "snapshot": (2, True, True),
    "origin": (2, True, True),
    "integrity": (1, True, True),
    "integrity_journal": (1, False, False),
    "raid0": (2, True, True),
    "raid1": (2, True, True),
    "raid5": (3, True, True),
    "bcache": (2, True, False),
    "bcache_writeback": (2, True, False),
    "loop": (1, True, False),
    "loop_direct": (1, True, True),
    "image": (1, True, False),
    "image_direct": (1, True, True),
}


class Plan:
    """One recording, of several stacks that work at once."""

    def __init__(self, seed, directory, partitions):
        self.random = random.Random(seed)
        self.directory = directory
        self.partitions = partitions
        self.setup, self.work, self.files, self.stacks = [], [], {}, []

    def partition(self):
        number = self.partitions.pop(0)
        disk = DISKS[number % len(DISKS)]
        index = number // len(DISKS) + 1
        sectors = PARTITION_MIB * MIB // SECTOR
        self.setup.append(f"addpart /dev/{disk} {index} {index * sectors} {sectors}")
        return f"/dev/{disk}{index}"

    def build(self, name, layers):
        """Each layer stands on the one before, and on new partitions if it needs more."""
        device = self.partition()
        for level, layer in enumerate(layers):
            more = [self.partition() for _ in range(LAYERS[layer][0] - 1)]
            if layer.startswith("image"):
                more = [self.random.choice(FILE_SYSTEMS)]
            if layer.startswith(("image", "loop")):
                more.append(str(self.random.choice((0, 1024, MIB))))
            self.setup.append(f"stack_{layer} {name}_{level} {device} {' '.join(more)}")
            self.setup.append(f"{name}_{level}=$device")
            device = f"${name}_{level}"
            self.limit(device)
        return device

    def limit(self, device):
        if self.random.random() < 0.5:
            limits = ("wiops=1000000 riops=1000000", "wiops=300 riops=300", "wbps=4000000")
            self.setup.append(f"limit {device} '{self.random.choice(limits)}'")

    def write(self, name, file, first, pages):
        """Returns the command of a new writer of these pages."""
        writer = f"w{len(self.files[file]['writes'])}_{file}"
        self.files[file]["writes"].append((writer, first * PAGE, pages * PAGE))
        with open(f"{self.directory}/{writer}", "wb") as data:
            for offset in range(first * PAGE, (first + pages) * PAGE, SECTOR):
                data.write(f"STAMP {writer} {file} {offset} ".encode().ljust(SECTOR, b"."))
        direct = ",direct" if self.files[file]["direct"] else ""
        return (f"as {writer} if={writer} of={self.files[file]['paths'][-1]} seek={first * PAGE} "
                f"bs={self.random.choice((16, 128, 1024))}K oflag=seek_bytes{direct} "
                f"conv=notrunc{self.random.choice(('', ',fsync'))} & jobs+=($!)")

    def rename(self, files, number):
        path = self.files[self.random.choice(files)]["paths"][-1]
        old = self.random.choice((path, os.path.dirname(path)))
        for file in files:
            paths = self.files[file]["paths"]
            if (paths[-1] + "/").startswith(old + "/"):
                paths.append(f"{old}.{number}{paths[-1][len(old):]}")
        return f"mv {old} {old}.{number}"

    def add_stack(self, name, layers, file_system):
        device = self.build(name, layers)
        mount = f"/mnt/{name}"
        self.setup += [f"file_system {file_system} {device} {mount}", f"mkdir {mount}/d"]
        self.stacks.append({"name": name, "layers": layers + [file_system]})
        files = [f"{name}f{number}" for number in range(2)]
        for number, file in enumerate(files):
            self.files[file] = {
                "paths": [f"{mount}/d/{file}"], "direct": number == 1, "writes": [],
                "stack": name, "reader": f"r_{file}",
                "all_writes": all(LAYERS[layer][1] for layer in layers),
                "all_reads": all(LAYERS[layer][2] for layer in layers),
            }
        ends = dict.fromkeys(files, 0)
        commands = []
        for number in range(2):
            for file in files + [self.random.choice(files)]:
                pages = self.random.choice((1, 3, 40, 300))
                commands.append(self.write(name, file, ends[file], pages))
                ends[file] += pages
            commands += ["finish", self.rename(files, number)]
        commands.append(f'stat -c "%n $(mountpoint -d {mount}) %i" {mount}/*/* >{name}.inodes')
        self.work.append(commands)

    def read(self, file):
        direct = self.random.choice(("", "iflag=direct"))
        return (f"as {self.files[file]['reader']} if={self.files[file]['paths'][-1]} "
                f"of=/dev/null bs=128K {direct} & jobs+=($!)")

    def save(self, options):
        lines = [f"cd {self.directory}"]
        for disk in DISKS:
            lines.append(f"tune {disk} {self.random.choice((16, 128, 1280))} "
                         f"{self.random.choice(('none', 'mq-deadline'))}")
        for disk in DISKS:
            self.limit(f"/dev/{disk}")
        lines += self.setup + ["work() {"]
        for commands in self.work:
            lines += ["(jobs=()"] + commands + [") & jobs+=($!)"]
        lines += ["finish", "settle"] + [self.read(file) for file in self.files]
        lines += ["finish", "}", f"record {options}"]
        with open(f"{self.directory}/run.sh", "w") as script:
            script.write("\n".join(lines) + "\n")
        with open(f"{self.directory}/plan.json", "w") as record:
            json.dump({"files": self.files, "stacks": self.stacks, "options": options}, record)


def main(directory, *seeds):
    partitions = list(range(255 * len(DISKS)))
    for number, seed in enumerate(seeds):
        os.mkdir(f"{directory}/{seed}")
        plan = Plan(seed, f"{directory}/{seed}", partitions)
        names = [f"s{number}{letter}" for letter in "abc"]
        if seed.isdigit():
            for name in names:
                layers = plan.random.sample(sorted(LAYERS), plan.random.randint(1, 3))
                plan.add_stack(name, layers, plan.random.choice(FILE_SYSTEMS))
        else:
            for name, stack in zip(names, seed.split(",")):
                plan.add_stack(name, stack.split("+")[:-1], stack.split("+")[-1])
        mounts = " ".join(f"-d /mnt/{stack['name']}" for stack in plan.stacks)
        plan.save(plan.random.choice(("", "", "-l block", "--cgroup stacks", mounts,
                                      "-d vda -d vdb -d vdc")))


if __name__ == "__main__":
    main(*sys.argv[1:])
