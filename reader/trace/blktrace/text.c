// SPDX-License-Identifier: GPL-2.0
/*
 * A line lacks some of what its event had: whether it concerns a bio or a request, the sector of
 * an empty bio, and the length of a split or of a driver's command. Earlier lines supply those.
 */
#include "trace/blktrace/text.h"

#include <ctype.h>
#include <linux/major.h>
#include <stdlib.h>
#include <string.h>

#include "util/message.h"

#define LINE_SIZE 4096
#define TITLE_LINES_MAX 1000
#define TABLE_BITS 15
#define DEVICES_MAX 4096
#define MINORS_PER_DISK 16
#define OF_REQUEST BLK_TC_ACT(BLK_TC_FS)
#define OF_COMMAND BLK_TC_ACT(BLK_TC_PC)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum device_facts {
	HAS_EVENTS = 1, /* other than remaps, which blkparse files under their target */
	HAS_BIOS = 2,
	HAS_REQUESTS = 4,
};

/* What one thread last did on one device. */
struct submitter {
	uint64_t key;
	char comm[IOTRACE_COMM_SIZE];
	off_t blank_note; /* where its name belongs once that is known; 0 if it is */
	uint64_t bio_end, empty_sector;
	bool remapped;
};

/* A collision in these tables forgets the older entry, which bounds memory. */
struct parser {
	FILE *out;
	struct blkparse_facts *facts;
	uint32_t command_bytes; /* of the last command for a driver */
	struct submitter submitters[1 << TABLE_BITS];
	uint64_t waiting[1 << TABLE_BITS]; /* where requests begin that have yet to be issued */
};

struct line {
	const char *at;
	struct blktrace_event event;
	bool has_sector, has_comm;
	char comm[IOTRACE_COMM_SIZE];
};

static bool take(struct line *line, const char *word)
{
	line->at += strspn(line->at, " \t");
	if (strncmp(line->at, word, strlen(word)))
		return false;
	line->at += strlen(word);
	return true;
}

static bool take_number(struct line *line, uint64_t *number, uint64_t limit)
{
	char *end;

	if (!take(line, "") || !isdigit((unsigned char)*line->at))
		return false;
	errno = 0;
	*number = strtoull(line->at, &end, 10);
	line->at = end;
	return !errno && *number <= limit;
}

static bool take_device(struct line *line, uint32_t *dev)
{
	uint64_t major, minor;

	if (!take_number(line, &major, 0xfff) || !take(line, ",") ||
	    !take_number(line, &minor, 0xfffff))
		return false;
	*dev = DEV_MAKE(major, minor);
	return true;
}

static bool take_time(struct line *line)
{
	uint64_t seconds, fraction;
	const char *digits;

	if (!take_number(line, &seconds, UINT32_MAX) || !take(line, "."))
		return false;
	digits = line->at;
	if (!take_number(line, &fraction, NSEC_PER_SEC) || line->at - digits != 9)
		return false;
	line->event.header.time = seconds * NSEC_PER_SEC + fraction;
	return true;
}

static bool take_action(struct line *line)
{
	static const struct {
		const char *letters;
		uint32_t action;
	} actions[] = {
		{ "Q", BLK_TA_QUEUE },
		{ "G", BLK_TA_GETRQ },
		{ "D", BLK_TA_ISSUE | OF_REQUEST },
		{ "C", BLK_TA_COMPLETE },
		{ "I", BLK_TA_INSERT | OF_REQUEST },
		{ "M", BLK_TA_BACKMERGE },
		{ "F", BLK_TA_FRONTMERGE },
		{ "A", BLK_TA_REMAP },
		{ "P", BLK_TA_PLUG },
		{ "UT", BLK_TA_UNPLUG_TIMER },
		{ "U", BLK_TA_UNPLUG_IO },
		{ "X", BLK_TA_SPLIT },
		{ "R", BLK_TA_REQUEUE | OF_REQUEST },
		{ "S", BLK_TA_SLEEPRQ },
		{ "B", BLK_TA_BOUNCE },
		{ "m", BLK_TN_MESSAGE },
	};

	for (size_t i = 0; i < ARRAY_SIZE(actions); i++) {
		if (take(line, actions[i].letters)) {
			line->event.header.action = actions[i].action;
			return isblank((unsigned char)*line->at);
		}
	}
	return false;
}

/* As in "FWFS", where the first F is a flush and the second FUA. */
static bool take_categories(struct line *line)
{
	uint32_t categories = take(line, "F") ? BLK_TC_FLUSH : 0;

	if (take(line, "D"))
		categories |= BLK_TC_WRITE | BLK_TC_DISCARD;
	else if (take(line, "W"))
		categories |= BLK_TC_WRITE;
	else if (take(line, "R") || take(line, "N"))
		categories |= BLK_TC_READ;
	else
		return false;
	/* B is the barrier of kernels before 2.6.37. */
	for (; *line->at && strchr("FASMB", *line->at); line->at++)
		categories |= (*line->at == 'F' ? BLK_TC_FUA : 0) |
			      (*line->at == 'A' ? BLK_TC_AHEAD : 0) |
			      (*line->at == 'S' ? BLK_TC_SYNC : 0) |
			      (*line->at == 'M' ? BLK_TC_META : 0);
	line->event.header.action |= BLK_TC_ACT(categories);
	return true;
}

static bool take_header(struct line *line)
{
	struct blk_io_trace *header = &line->event.header;
	uint64_t cpu, sequence, pid;

	if (!take_device(line, &header->device) || !take_number(line, &cpu, TRACE_CPUS_MAX - 1))
		return false;
	/* blkparse prints it with a sign. */
	take(line, "-");
	if (!take_number(line, &sequence, UINT32_MAX) || !take_time(line) ||
	    !take_number(line, &pid, UINT32_MAX))
		return false;
	header->cpu = cpu;
	header->pid = pid;
	return take_action(line) && take_categories(line);
}

/* "SECTOR + SECTORS", a number alone, or nothing. */
static bool take_range(struct line *line)
{
	uint64_t sector = 0, sectors = 0;

	take(line, "");
	line->has_sector = isdigit((unsigned char)*line->at);
	if (line->has_sector && !take_number(line, &sector, UINT64_MAX))
		return false;
	if (line->has_sector && take(line, "+") &&
	    !take_number(line, &sectors, UINT32_MAX / SECTOR_SIZE))
		return false;
	line->event.header.sector = sector;
	line->event.header.bytes = sectors * SECTOR_SIZE;
	return true;
}

/* A name may itself hold brackets. blkparse prints "(null)" when it has none. */
static bool take_comm(struct line *line)
{
	const char *end = strrchr(line->at, ']');

	if (!take(line, "[") || !end)
		return false;
	memcpy(line->comm, line->at, MIN(end - line->at, sizeof(line->comm) - 1));
	line->has_comm = strcmp(line->comm, "(null)");
	line->at = end + 1;
	return true;
}

static bool take_error(struct line *line)
{
	bool negative;
	uint64_t error;

	if (!take(line, "["))
		return false;
	negative = take(line, "-");
	if (!take_number(line, &error, UINT16_MAX))
		return false;
	line->event.header.error = negative ? -error : error;
	return take(line, "]");
}

static bool take_remap(struct line *line)
{
	struct blk_io_trace_remap *remap = &line->event.payload.remap;
	uint64_t sector;
	uint32_t from;

	if (!line->has_sector || !take(line, "<-") || !take(line, "(") ||
	    !take_device(line, &from) || !take(line, ")") ||
	    !take_number(line, &sector, UINT64_MAX))
		return false;
	*remap = (struct blk_io_trace_remap){ htobe32(from), 0, htobe64(sector) };
	return true;
}

static unsigned int action_of(const struct blktrace_event *event)
{
	return event->header.action & 0xff;
}

static bool take_details(struct line *line)
{
	uint64_t number = 0;
	bool fits;

	if (!take_range(line))
		return false;
	/* The bytes of a command, or the time that -t adds. */
	if (take(line, "(")) {
		line->at += strspn(line->at, "0123456789abcdef. ");
		if (!take(line, ")"))
			return false;
	}
	switch (action_of(&line->event)) {
	case __BLK_TA_REMAP:
		return take_remap(line);
	case __BLK_TA_COMPLETE:
	case __BLK_TA_REQUEUE:
		return take_error(line);
	case __BLK_TA_SPLIT:
		fits = take(line, "/") && take_number(line, &number, UINT64_MAX) && take_comm(line);
		break;
	case __BLK_TA_UNPLUG_IO:
	case __BLK_TA_UNPLUG_TIMER:
		fits = take_comm(line) && take_number(line, &number, UINT32_MAX);
		break;
	default:
		fits = take_comm(line);
	}
	line->event.payload.number = htobe64(number);
	return fits;
}

static size_t slot_of(uint64_t key)
{
	return key * 0x9e3779b97f4a7c15ULL >> (64 - TABLE_BITS);
}

static void put(struct parser *parser, struct blktrace_event *event)
{
	event->header.magic = BLK_IO_TRACE_MAGIC | BLK_IO_TRACE_VERSION;
	event->header.pdu_len = sizeof(event->payload);
	fwrite_unlocked(event, sizeof(*event), 1, parser->out);
}

/* A remap has no name, and is often a thread's first event, so it leaves room for the note. */
static struct submitter *name_submitter(struct parser *parser, const struct line *line)
{
	const struct blk_io_trace *header = &line->event.header;
	uint64_t key = (uint64_t)header->pid << 32 | header->device;
	struct submitter *submitter = &parser->submitters[slot_of(key)];
	struct blktrace_event note = { .header = { .action = BLK_TN_MESSAGE, .pid = header->pid } };

	if (submitter->key != key) {
		put(parser, &note);
		*submitter = (struct submitter){ .key = key, .blank_note = ftello(parser->out) };
	}
	if (!line->has_comm || !memcmp(submitter->comm, line->comm, sizeof(line->comm)))
		return submitter;
	memcpy(submitter->comm, line->comm, sizeof(line->comm));
	memcpy(note.payload.comm, line->comm, sizeof(line->comm));
	note.header.action = BLK_TN_PROCESS;
	if (submitter->blank_note)
		fseeko(parser->out, submitter->blank_note - sizeof(note), SEEK_SET);
	put(parser, &note);
	fseeko(parser->out, 0, SEEK_END);
	submitter->blank_note = 0;
	return submitter;
}

/* Only the remap and the completion of an empty bio show its sector. */
static void follow_bio(struct submitter *submitter, struct line *line)
{
	struct blk_io_trace *header = &line->event.header;
	unsigned int action = action_of(&line->event);
	uint64_t sectors;

	if (action == __BLK_TA_REMAP || (action == __BLK_TA_QUEUE && !submitter->remapped))
		submitter->empty_sector = header->bytes ? 0 : header->sector;
	submitter->remapped = action == __BLK_TA_REMAP;
	if (!line->has_sector && header->action & BLK_TC_ACT(BLK_TC_WRITE))
		header->sector = submitter->empty_sector;
	if (action == __BLK_TA_QUEUE)
		submitter->bio_end = header->sector + header->bytes / SECTOR_SIZE;
	if (action != __BLK_TA_SPLIT)
		return;
	/* Device-mapper gives one sector twice, and means all that is left of the bio. */
	sectors = (uint32_t)(be64toh(line->event.payload.number) - header->sector);
	header->bytes = (sectors ?: submitter->bio_end - header->sector) * SECTOR_SIZE;
}

/* M is also what a request shows that is merged into another. */
static void follow_request(struct parser *parser, struct blktrace_event *event)
{
	uint64_t key = event->header.sector ^ (uint64_t)event->header.device << 32;
	uint64_t *waiting = &parser->waiting[slot_of(key)];

	switch (action_of(event)) {
	case __BLK_TA_GETRQ:
	case __BLK_TA_FRONTMERGE:
		*waiting = key;
		break;
	case __BLK_TA_BACKMERGE:
		event->header.action |= *waiting == key ? OF_REQUEST : 0;
		/* fall through */
	case __BLK_TA_QUEUE:
	case __BLK_TA_SPLIT:
	case __BLK_TA_ISSUE:
		*waiting = *waiting == key ? 0 : *waiting;
	}
}

/* A command for the driver has its bytes in place of a range, and at its end has neither. */
static void follow_command(struct parser *parser, struct line *line)
{
	struct blk_io_trace *header = &line->event.header;
	unsigned int action = action_of(&line->event);

	if (action == __BLK_TA_COMPLETE || action == __BLK_TA_REQUEUE) {
		if (line->has_sector)
			return;
	} else if ((action == __BLK_TA_INSERT || action == __BLK_TA_ISSUE) && line->has_sector &&
		   !header->bytes) {
		parser->command_bytes = header->sector;
	} else {
		return;
	}
	header->action = (header->action & ~OF_REQUEST) | OF_COMMAND;
	header->bytes = parser->command_bytes;
	header->sector = 0;
}

static uintptr_t facts_of(const struct blkparse_facts *facts, uint32_t dev)
{
	return (uintptr_t)map_get(&facts->devices, dev) & 0xff;
}

/* Each value holds its device too, above the facts. */
static int note_device(struct blkparse_facts *facts, const struct blktrace_event *event)
{
	unsigned int action = action_of(event);
	uintptr_t dev = event->header.device, old = facts_of(facts, dev), new = old | HAS_EVENTS;

	new |= action == __BLK_TA_QUEUE ? HAS_BIOS : 0;
	new |= action == __BLK_TA_GETRQ || action == __BLK_TA_ISSUE ? HAS_REQUESTS : 0;
	/* The importer refuses so many devices. */
	if (action == __BLK_TA_REMAP || new == old || facts->devices.count > DEVICES_MAX)
		return 0;
	return map_put(&facts->devices, dev, (void *)(dev << 8 | new));
}

static int add_event(struct parser *parser, struct line *line)
{
	follow_bio(name_submitter(parser, line), line);
	follow_command(parser, line);
	follow_request(parser, &line->event);
	put(parser, &line->event);
	return note_device(parser->facts, &line->event);
}

static bool begins_as_event(const char *text)
{
	struct line line = { .at = text };
	uint64_t cpu;

	return take_device(&line, &line.event.header.device) &&
	       take_number(&line, &cpu, UINT64_MAX);
}

bool blkparse_has_event(const char *text)
{
	for (; text; text = strchr(text, '\n')) {
		text += strspn(text, "\n" BYTE_ORDER_MARK);
		if (begins_as_event(text))
			return true;
	}
	return false;
}

/* What people and blkparse itself put between events. */
static bool is_remark(struct line *line)
{
	return take(line, "#") || !*line->at || take(line, "Input file ") ||
	       strstr(line->at, "trace info has error cpu");
}

struct stray_line {
	unsigned int number;
	char text[64];
};

static int refuse(const char *path, const struct stray_line *stray)
{
	return fail(
		EINVAL,
		"%s is not an iotrace archive, and its line %u is not in blkparse's default format: '%s'; give the output of one blkparse with no -f or -F, or the binary files",
		path, stray->number, stray->text);
}

/* Returns whether the line had its newline. One that is too long is read in parts. */
static bool trim(char *text, unsigned int number, struct line *line)
{
	size_t length = strlen(text);
	bool ended = length && text[length - 1] == '\n';

	while (length && isspace((unsigned char)text[length - 1]))
		text[--length] = '\0';
	*line = (struct line){ .at = text, .event.header.sequence = number };
	take(line, BYTE_ORDER_MARK);
	/* The terminal's echo, when btrace is stopped. */
	take(line, "^C");
	return ended;
}

/* A title may come first, and a summary last. Between events, a stray line could be one of them. */
static int convert_lines(struct parser *parser, FILE *in, const char *path)
{
	struct stray_line stray = { 0 };
	unsigned int number = 1;
	bool has_events = false, ended;
	char text[LINE_SIZE];
	int error = 0;

	for (; !error && fgets_unlocked(text, sizeof(text), in); number += ended) {
		struct line line, rest;

		if (strlen(text) < sizeof(text) - 1 && !strchr(text, '\n') && !feof(in) &&
		    !ferror(in))
			return fail(EINVAL, "%s has a zero byte in line %u; use another copy of it",
				    path, number);
		ended = trim(text, number, &line);
		rest = line;
		if (take_header(&line) &&
		    (blktrace_is_note(&line.event.header) || (take_details(&line) && !*line.at))) {
			if (has_events && stray.number)
				return refuse(path, &stray);
			has_events = true;
			stray.number = 0;
			error = blktrace_is_note(&line.event.header) ? 0 : add_event(parser, &line);
		} else if (has_events && !ended && !stray.number &&
			   isdigit((unsigned char)*rest.at) && (feof(in) || ferror(in))) {
			warning("%s is cut inside line %u; using what comes before", path, number);
			parser->facts->cut = true;
		} else if (!is_remark(&rest)) {
			if (!stray.number || (!has_events && begins_as_event(rest.at))) {
				stray.number = number;
				snprintf(stray.text, sizeof(stray.text), "%s", rest.at);
			}
			if (begins_as_event(rest.at) || (!has_events && number > TITLE_LINES_MAX))
				return refuse(path, &stray);
			sscanf(rest.at, "Events (%31[a-z0-9-]):", parser->facts->device_name);
		}
	}
	if (error || has_events || ferror(in))
		return error;
	if (stray.number)
		return refuse(path, &stray);
	return fail(ENODATA, "%s has no events; check what blkparse said when it wrote this", path);
}

int blkparse_convert(FILE *in, const char *path, FILE *out, struct blkparse_facts *facts)
{
	struct parser *parser = calloc(1, sizeof(*parser));
	int error;

	if (!parser)
		return out_of_memory();
	parser->out = out;
	parser->facts = facts;
	error = convert_lines(parser, in, path);
	free(parser);
	return error;
}

/* The traced device that a remap to @target was recorded on: a partition's disk, or the reverse. */
static uint32_t traced_relative(const struct blkparse_facts *facts, uint32_t target)
{
	size_t cursor = 0;
	uintptr_t entry;

	while ((entry = (uintptr_t)map_next(&facts->devices, &cursor))) {
		uint32_t dev = entry >> 8;

		if (facts->devices.count == 1 ||
		    (DEV_MAJOR(dev) != BLOCK_EXT_MAJOR &&
		     dev / MINORS_PER_DISK == target / MINORS_PER_DISK))
			return dev;
	}
	return target;
}

void blkparse_amend(const struct blkparse_facts *facts, struct blktrace_event *event)
{
	struct blk_io_trace *header = &event->header;
	uint32_t from;

	if (action_of(event) == __BLK_TA_COMPLETE && !(header->action & OF_COMMAND) &&
	    facts_of(facts, header->device) != (HAS_EVENTS | HAS_BIOS))
		header->action |= OF_REQUEST;
	if (action_of(event) != __BLK_TA_REMAP)
		return;
	if (!facts_of(facts, header->device))
		header->device = traced_relative(facts, header->device);
	/* Only dm-multipath makes requests and passes them on. */
	from = be32toh(event->payload.remap.device_from);
	if (from != header->device && facts_of(facts, from) & HAS_REQUESTS)
		header->action |= OF_REQUEST;
}
