// SPDX-License-Identifier: GPL-2.0
/* The module without its reader: bad requests, callers without the right, and raw records. */
#include <elf.h>
#include <libaio.h>
#include <libmnl/libmnl.h>
#include <liburing.h>
#include <linux/capability.h>
#include <linux/genetlink.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "lib/suite.h"
#include <iotrace.h>

#define DEBUGFS "/sys/kernel/debug/iotrace/"
#define CPUS 4

static struct mnl_socket *netlink;
static char buffer[16384] __attribute__((aligned(8)));
static struct nlmsghdr *message;
static uint16_t family;
static char stack[IOTRACE_TEXT_MAX];

static void begin(uint8_t command)
{
	message = mnl_nlmsg_put_header(memset(buffer, 0, sizeof(buffer)));
	message->nlmsg_type = family;
	message->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK;
	((struct genlmsghdr *)mnl_nlmsg_put_extra_header(message, GENL_HDRLEN))->cmd = command;
}

static int note_stack(const struct nlattr *attribute, void *unused)
{
	if (mnl_attr_get_type(attribute) == IOTRACE_A_STACK)
		snprintf(stack, sizeof(stack), "%s", mnl_attr_get_str(attribute));
	return MNL_CB_OK;
}

static int note_family(const struct nlattr *attribute, void *unused)
{
	if (mnl_attr_get_type(attribute) == CTRL_ATTR_FAMILY_ID)
		family = mnl_attr_get_u16(attribute);
	return MNL_CB_OK;
}

/* Returns the errno in the acknowledgement. */
static int send_it(void)
{
	must(mnl_socket_sendto(netlink, message, message->nlmsg_len) > 0);
	for (;;) {
		must(mnl_socket_recvfrom(netlink, buffer, sizeof(buffer)) > 0);
		if (message->nlmsg_type == NLMSG_ERROR)
			return -((struct nlmsgerr *)mnl_nlmsg_get_payload(message))->error;
		if (message->nlmsg_type == GENL_ID_CTRL)
			mnl_attr_parse(message, GENL_HDRLEN, note_family, NULL);
		else
			mnl_attr_parse(message, GENL_HDRLEN, note_stack, NULL);
	}
}

static void connect_to_module(void)
{
	netlink = mnl_socket_open(NETLINK_GENERIC);
	must(netlink && !mnl_socket_bind(netlink, 0, MNL_SOCKET_AUTOPID));
	family = GENL_ID_CTRL;
	begin(CTRL_CMD_GETFAMILY);
	mnl_attr_put_strz(message, CTRL_ATTR_FAMILY_NAME, IOTRACE_FAMILY);
	must(!send_it() && family != GENL_ID_CTRL);
}

static int ask(uint8_t command)
{
	begin(command);
	return send_it();
}

/* Of two attributes of one type, the later counts. */
static void begin_start(void)
{
	begin(IOTRACE_CMD_START);
	mnl_attr_put_u32(message, IOTRACE_A_PROTOCOL, IOTRACE_PROTOCOL);
	mnl_attr_put_u32(message, IOTRACE_A_LAYERS, IOTRACE_LAYERS_ALL);
	mnl_attr_put_u32(message, IOTRACE_A_BUFFER_SIZE, MIB);
}

static int start_with(int type, uint32_t value)
{
	begin_start();
	mnl_attr_put_u32(message, type, value);
	return send_it();
}

static int start_with_bytes(int type, size_t length)
{
	begin_start();
	mnl_attr_put(message, type, length, io_buffer());
	return send_it();
}

static int start(void)
{
	return start_with(IOTRACE_A_OPTIONS, 0);
}

static int give_verdict(uint32_t index, uint32_t verdict)
{
	begin(IOTRACE_CMD_PROTOTYPE);
	mnl_attr_put_u32(message, IOTRACE_A_INDEX, index);
	mnl_attr_put_u32(message, IOTRACE_A_VERDICT, verdict);
	return send_it();
}

static int ask_stack(uint32_t number)
{
	stack[0] = '\0';
	begin(IOTRACE_CMD_STACK);
	mnl_attr_put_u32(message, IOTRACE_A_STACK_NUMBER, number);
	return send_it();
}

static int error_of_opening(const char *path)
{
	int fd = open(path, O_RDONLY);

	return fd < 0 ? errno : close(fd);
}

GUEST_TEST(malformed_messages_get_an_error)
{
	static const int element_size[IOTRACE_A_COUNT] = {
		[IOTRACE_A_PIDS] = 4,	      [IOTRACE_A_COMMS] = IOTRACE_COMM_SIZE,
		[IOTRACE_A_CGROUPS] = 8,      [IOTRACE_A_DISKS] = 4,
		[IOTRACE_A_FILE_DEVICES] = 4,
	};
	struct nlattr *last;

	connect_to_module();
	open_file(DEBUGFS "session", O_RDONLY);
	EXPECT_EQ(EOPNOTSUPP, ask(IOTRACE_CMD_UNSPEC));
	EXPECT_EQ(EOPNOTSUPP, ask(255));
	begin(IOTRACE_CMD_STATUS);
	message->nlmsg_flags |= NLM_F_DUMP;
	EXPECT_EQ(EOPNOTSUPP, send_it());
	begin(IOTRACE_CMD_STATUS);
	message->nlmsg_len = NLMSG_HDRLEN;
	EXPECT_EQ(EINVAL, send_it());

	EXPECT_EQ(EPROTONOSUPPORT, ask(IOTRACE_CMD_START));
	EXPECT_EQ(EPROTONOSUPPORT, start_with(IOTRACE_A_PROTOCOL, IOTRACE_PROTOCOL + 1));
	EXPECT_EQ(ERANGE, start_with(IOTRACE_A_LAYERS, 0));
	EXPECT_EQ(ERANGE, start_with(IOTRACE_A_LAYERS, IOTRACE_LAYERS_ALL + 1));
	EXPECT_EQ(EINVAL, start_with(IOTRACE_A_OPTIONS, 1U << 31));
	EXPECT_EQ(ERANGE, start_with(IOTRACE_A_ATTACH, IOTRACE_ATTACH_TRACEPOINT));
	EXPECT_EQ(EINVAL, start_with(IOTRACE_A_BUFFER_SIZE, IOTRACE_BUFFER_MIN - 1));
	EXPECT_EQ(EINVAL, start_with(IOTRACE_A_BUFFER_SIZE, UINT32_MAX));
	EXPECT_EQ(ESRCH, start_with(IOTRACE_A_PIDS, 0));
	EXPECT_EQ(ESRCH, start_with(IOTRACE_A_PIDS, UINT32_MAX));
	EXPECT_EQ(EINVAL, start_with(IOTRACE_A_COUNT, 0));
	for (int type = 0; type < IOTRACE_A_COUNT; type++) {
		int too_many = (IOTRACE_FILTER_MAX + 1) * (element_size[type] ?: 4);

		EXPECT_NE(0, start_with_bytes(type, 3)) TH_LOG("attribute %d", type);
		EXPECT_NE(0, start_with_bytes(type, too_many)) TH_LOG("attribute %d", type);
	}
	begin_start();
	last = mnl_nlmsg_get_payload_tail(message);
	mnl_attr_put_u32(message, IOTRACE_A_DISKS, 0);
	last->nla_len = 1024;
	EXPECT_EQ(EINVAL, send_it());

	EXPECT_EQ(EINVAL, ask(IOTRACE_CMD_IDENTIFY));
	begin(IOTRACE_CMD_IDENTIFY);
	mnl_attr_put_u32(message, IOTRACE_A_FD, UINT32_MAX);
	EXPECT_EQ(EBADF, send_it());

	EXPECT_EQ(ERANGE, give_verdict(0, IOTRACE_VERDICTS));
	EXPECT_EQ(EINVAL, ask(IOTRACE_CMD_WITNESS));

	/* None of that has started a run, or spoiled the session. */
	EXPECT_EQ(EINVAL, ask(IOTRACE_CMD_SYNC));
	EXPECT_EQ(EINVAL, ask(IOTRACE_CMD_STOP));
	EXPECT_EQ(0, start_with(IOTRACE_A_LAYERS, IOTRACE_LAYER_BLOCK));
	EXPECT_EQ(EINVAL, start());
	EXPECT_EQ(0, ask(IOTRACE_CMD_STOP));
	EXPECT_EQ(EINVAL, ask(IOTRACE_CMD_STOP));
	EXPECT_EQ(EINVAL, start());
}

/* Every other capability stays, and the user is still root. */
static void set_sys_admin(bool wanted)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[2];

	must(!syscall(SYS_capget, &header, sets));
	sets[0].effective = sets[0].permitted & ~(wanted ? 0 : 1U << CAP_SYS_ADMIN);
	must(!syscall(SYS_capset, &header, sets));
}

static void be_refused(long in_user_namespace)
{
	/* That gives every capability, over nothing that matters here. */
	must(!in_user_namespace || !unshare(CLONE_NEWUSER | CLONE_NEWNET));
	connect_to_module();
	must(start() == EPERM);
	for (int command = IOTRACE_CMD_STATUS; command <= IOTRACE_CMD_IDENTIFY; command++)
		must(ask(command) == EPERM);
	must(error_of_opening(DEBUGFS "session") == EPERM);
	must(error_of_opening(DEBUGFS "cpu0") == EPERM);
}

static void stop_anothers_run(long unused)
{
	connect_to_module();
	must(ask(IOTRACE_CMD_STOP) == EBADF);
}

GUEST_TEST(everything_needs_cap_sys_admin)
{
	connect_to_module();
	open_file(DEBUGFS "session", O_RDONLY);
	set_sys_admin(false);
	EXPECT_EQ(EPERM, start());
	set_sys_admin(true);
	ASSERT_EQ(0, start_with(IOTRACE_A_LAYERS, IOTRACE_LAYER_BLOCK));

	join(spawn("contained", be_refused, true));
	join(spawn("other", stop_anothers_run, 0));
	set_sys_admin(false);
	be_refused(false);
	set_sys_admin(true);
	EXPECT_EQ(0, error_of_opening(DEBUGFS "cpu0"));
	EXPECT_EQ(0, ask(IOTRACE_CMD_STOP));
}

GUEST_TEST(an_open_file_keeps_the_module_loaded)
{
	int session = open_file(DEBUGFS "session", O_RDONLY), channel;

	EXPECT_NE(0, status_of("rmmod iotrace 2>/dev/null"));
	connect_to_module();
	ASSERT_EQ(0, start_with(IOTRACE_A_LAYERS, IOTRACE_LAYER_BLOCK));
	channel = open_file(DEBUGFS "cpu0", O_RDONLY);
	close(session);
	/* Its buffer has been freed. */
	EXPECT_EQ(-1, read(channel, io_buffer(), PAGE));
	EXPECT_NE(0, status_of("rmmod iotrace 2>/dev/null"));
	close(channel);
	EXPECT_EQ(0, status_of("rmmod iotrace"));
}

static struct range {
	uint64_t start, size;
} kernel_memory[4096];
static size_t range_count;

static void add_range(uint64_t start, uint64_t size)
{
	must(range_count < ARRAY_SIZE(kernel_memory));
	kernel_memory[range_count++] = (struct range){ start, size };
}

/* Only what is in use: now and then, a random id would fall in the terabytes kept for vmalloc. */
static void find_kernel_memory(void)
{
	int fd = open_file("/proc/kcore", O_RDONLY);
	char *rest = read_file("/proc/vmallocinfo"), *line;
	Elf64_Phdr segment;
	Elf64_Ehdr core;

	must(read(fd, &core, sizeof(core)) == sizeof(core));
	for (int i = 0; i < core.e_phnum; i++) {
		must(pread(fd, &segment, sizeof(segment), core.e_phoff + i * sizeof(segment)) > 0);
		if (segment.p_type == PT_LOAD && segment.p_memsz < 1ULL << 34)
			add_range(segment.p_vaddr, segment.p_memsz);
	}
	while ((line = strsep(&rest, "\n")) && *line) {
		uint64_t start = strtoull(line, &line, 16);

		add_range(start, strtoull(line + 1, NULL, 16) - start);
	}
}

static bool is_kernel_address(uint64_t word)
{
	for (size_t i = 0; word >> 63 && i < range_count; i++)
		if (word - kernel_memory[i].start < kernel_memory[i].size)
			return true;
	return false;
}

static uint64_t address_from(const char *command)
{
	run("%s >/mnt/address", command);
	return strtoull(read_file("/mnt/address"), NULL, 16);
}

/* Whatever has an id or a token: asynchronous calls, and bios that merge, split and are remapped. */
static void use_every_layer(long unused)
{
	int fd = open_file("/mnt/a/file", O_RDWR | O_CREAT);
	int direct = open_file("/mnt/a/file", O_RDWR | O_DIRECT);
	struct iocb calls[2], *list[] = { &calls[0], &calls[1] };
	struct io_event events[2];
	io_context_t context = 0;
	struct io_uring ring;
	char *mapped;

	must(write(fd, io_buffer(), 2 * MIB) == 2 * MIB);
	evict(fd);
	must(pread(fd, io_buffer(), PAGE, 0) == PAGE);
	mapped = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, fd, MIB);
	must(mapped != MAP_FAILED && *mapped == 'x');
	for (int i = 0; i < 2; i++)
		io_prep_pread(&calls[i], direct, io_buffer() + i * PAGE, PAGE, i * PAGE);
	must(!io_setup(2, &context) && io_submit(context, 2, list) == 2);
	must(io_getevents(context, 2, 2, events, NULL) == 2);
	must(!io_uring_queue_init(2, &ring, 0));
	io_uring_prep_read(io_uring_get_sqe(&ring), direct, io_buffer(), 2 * MIB, 0);
	must(io_uring_submit_and_wait(&ring, 1) == 1);
	/* The steps of the clones that dm makes are never folded. */
	must(pread(open_file("/dev/vdb", O_RDONLY | O_DIRECT), io_buffer(), PAGE, 0) == PAGE);
	close(fd);
}

/* All that the reader writes comes from these records. */
GUEST_TEST(no_record_holds_a_kernel_address)
{
	static const int with_ids[] = { IOTRACE_QUEUE,	 IOTRACE_STEPS,	 IOTRACE_SPLIT,
					IOTRACE_REMAP,	 IOTRACE_INSERT, IOTRACE_ISSUE,
					IOTRACE_COMPLETE };
	union {
		struct iotrace_record record;
		uint64_t words[8];
	} *records = (void *)io_buffer();
	long seen[IOTRACE_TYPES] = { 0 }, tokens = 0, addresses = 0, stacks = 0;

	set_scheduler("vda", "mq-deadline");
	run("dmsetup create --noudevsync upper --table '0 131072 linear /dev/vda 2048'");
	make_file_system("ext4", "/dev/dm-0", "/mnt/a");
	write_file("/proc/sys/kernel/kptr_restrict", "1");
	connect_to_module();
	open_file(DEBUGFS "session", O_RDONLY);
	for (int index = 0; index < IOTRACE_HOOKS_MAX; index++)
		ASSERT_EQ(0, give_verdict(index, IOTRACE_VERDICT_KNOWN_SERIES));
	EXPECT_EQ(EINVAL, ask_stack(1));
	ASSERT_EQ(0, start_with(IOTRACE_A_OPTIONS, IOTRACE_OPTION_ALL_FILES));
	join(spawn("worker", use_every_layer, 0));
	ASSERT_EQ(0, ask(IOTRACE_CMD_STOP));

	find_kernel_memory();
	ASSERT_TRUE(is_kernel_address(address_from("grep -m 1 ' _stext$' /proc/kallsyms")));
	ASSERT_TRUE(is_kernel_address(address_from("sed -n 2p /proc/net/netlink")));
	for (int cpu = 0; cpu < CPUS; cpu++) {
		ssize_t bytes = read(open_file(text(DEBUGFS "cpu%d", cpu), O_RDONLY), records, MIB);

		for (ssize_t i = 0; i < bytes / (ssize_t)sizeof(*records); i++) {
			const struct iotrace_record *record = &records[i].record;

			seen[record->type % IOTRACE_TYPES]++;
			tokens += record->type == IOTRACE_READ && record->call.token;
			if (record->type == IOTRACE_SLEEP && record->sleep.stack) {
				EXPECT_EQ(0, ask_stack(record->sleep.stack));
				stacks += !!strstr(stack, "__schedule\n");
				addresses += strstr(stack, "0x") || strstr(stack, "ffff");
			}
			for (int word = 0; word < 8; word++) {
				if (!is_kernel_address(records[i].words[word]))
					continue;
				TH_LOG("type %d, word %d", record->type, word);
				addresses++;
			}
		}
	}
	EXPECT_EQ(0, addresses);
	EXPECT_LE(3, tokens);
	EXPECT_LT(0, stacks);
	EXPECT_EQ(ENOENT, ask_stack(0));
	EXPECT_EQ(ENOENT, ask_stack(UINT32_MAX));
	for (size_t i = 0; i < ARRAY_SIZE(with_ids); i++) {
		int type = with_ids[i];

		EXPECT_LT(0, seen[type]) TH_LOG("type %d", type);
	}
}

TEST_HARNESS_MAIN
