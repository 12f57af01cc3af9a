// SPDX-License-Identifier: GPL-2.0
/* Disks and partitions, and whether the filters select them. */
#include <stdio.h>
#include <string.h>

#include "model/names/names.h"

static void match_device(struct names *names, struct known_device *known)
{
	const struct selection *selection = names->join->selection;
	const struct known_device *disk = map_get(&names->devices, known->device.disk);
	bool selected = !selection->devices.count ||
			(disk && disk != known && (disk->passes & PASSES_SELECTION));

	for (unsigned int i = 0; i < selection->devices.count; i++) {
		if (strcmp(selection->devices.words[i], known->device.name) &&
		    strcmp(selection->devices.words[i], known->kernel_name) &&
		    strcmp(selection->devices.words[i], format_device(known->device.dev).text))
			continue;
		names->device_matched[i] = true;
		selected = true;
	}
	known->passes = selected ? PASSES_SELECTION : 0;
	if (!names->join->info.device_filter || (known->flags & IOTRACE_DEVICE_SELECTED))
		known->passes |= PASSES_RECORDING;
}

struct known_device *device_find_or_add(struct names *names, uint32_t dev)
{
	struct known_device *known = map_get(&names->devices, dev);

	if (likely(known))
		return known;
	known = join_find_or_add(names->join, &names->devices, dev, sizeof(*known));
	if (!known)
		return NULL;
	known->device.dev = dev;
	known->device.disk = dev;
	snprintf(known->device.name, sizeof(known->device.name), "%s", format_device(dev).text);
	known->audit.disk = &known->device;
	list_init(&known->flush_waiters);
	match_device(names, known);
	return known;
}

/* A device that had no request is not worth telling apart from the next. */
static void renew(struct names *names, struct known_device *known, const struct known_device *disk)
{
	if (disk->audit.requests != known->requests_before)
		known->device.predecessors++;
	names->reuses_numbers |= known->device.predecessors;
	known->requests_before = disk->audit.requests;
	known->audit.replaced = true;
	known->device.has_image = false;
	known->first_sector = 0;
	known->holds_selected = false;
}

static void name_device(struct known_device *known, const struct iotrace_record *record)
{
	struct device *device = &known->device;

	memcpy(known->kernel_name, record->device.name, sizeof(record->device.name));
	if (device->predecessors)
		snprintf(device->name, sizeof(device->name), "%s#%u", known->kernel_name,
			 device->predecessors + 1);
	else
		snprintf(device->name, sizeof(device->name), "%s", known->kernel_name);
}

void devices_on_device(struct names *names, struct cpu_state *cpu,
		       const struct iotrace_record *record)
{
	struct known_device *known = device_of(names, record->device.dev), *other;
	struct known_device *disk = device_of(names, record->device.disk);
	uint32_t generation = record->device.generation;
	size_t cursor = 0;

	if (!known || !disk)
		return;
	/* A scan of a disk adds its partitions again, and they are new only if the disk is. */
	if (known != disk)
		generation = disk->generation;
	if (!*known->kernel_name)
		known->requests_before = known == disk ? 0 : disk->audit.requests;
	else if (generation != known->generation || known->device.disk != record->device.disk)
		renew(names, known, disk);
	known->generation = generation;
	known->device.disk = record->device.disk;
	known->flags = record->flags;
	if (record->device.name[0])
		name_device(known, record);
	match_device(names, known);
	disk->holds_selected |= !!(known->passes & PASSES_SELECTION);
	/* A disk's partitions may have been named before it. */
	while (names->join->selection->devices.count &&
	       (other = map_next(&names->devices, &cursor)))
		if (other->device.disk == known->device.dev)
			match_device(names, other);
}
