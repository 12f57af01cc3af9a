// SPDX-License-Identifier: GPL-2.0

#include <linux/debugfs.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/security.h>
#include <linux/seq_file.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "buffer.h"
#include "control.h"
#include "depth.h"
#include "function.h"
#include "level.h"
#include "options.h"
#include "reader.h"

/*
 * A target file arrives in any number of writes. Each is checked as it comes,
 * since few programs look at the result of close(), and the rules take effect
 * at the last close, if all were good.
 */
struct upload {
	struct mutex lock; /* for all below */
	struct cps_rule_parser parser; /* has seen every whole line */
	size_t size;
	bool failed;
	char text[CPS_MAX_RULES_TEXT + 1];
};

static struct dentry *directory;

/* The mode bits alone would let in a root without capabilities. */
static int check_access(void)
{
	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	return security_locked_down(LOCKDOWN_TRACEFS);
}

static int level_open(struct inode *inode, struct file *file)
{
	return check_access();
}

static ssize_t level_read(struct file *file, char __user *buffer, size_t size, loff_t *position)
{
	char text[8];

	return simple_read_from_buffer(buffer, size, position, text,
				       cps_level_show(text, sizeof(text)));
}

static ssize_t level_write(struct file *file, const char __user *buffer, size_t size,
			   loff_t *position)
{
	char text[16] = {};

	if (size >= sizeof(text))
		return -EINVAL;
	if (copy_from_user(text, buffer, size))
		return -EFAULT;
	return cps_level_set(strim(text)) ?: size;
}

static const struct file_operations level_operations = {
	.owner = THIS_MODULE,
	.open = level_open,
	.read = level_read,
	.write = level_write,
	.llseek = default_llseek,
};

static int targets_show(struct seq_file *file, void *unused)
{
	cps_targets_show(file);
	return 0;
}

static struct upload *upload_of(struct file *file)
{
	return ((struct seq_file *)file->private_data)->private;
}

static int targets_open(struct inode *inode, struct file *file)
{
	struct upload *upload = NULL;
	int ret = check_access();

	if (ret)
		return ret;
	if (file->f_mode & FMODE_WRITE) {
		/* ">>" would look like adding, and replace. */
		if (file->f_flags & O_APPEND) {
			pr_err("targets: rules cannot be appended; write the whole file\n");
			return -EINVAL;
		}
		upload = kvzalloc(sizeof(*upload), GFP_KERNEL);
		if (!upload)
			return -ENOMEM;
		mutex_init(&upload->lock);
	}
	ret = single_open(file, targets_show, upload);
	if (ret)
		kvfree(upload);
	return ret;
}

static int check_upload(const struct upload *upload, struct cps_rule_parser *parser, size_t end)
{
	int ret = cps_rules_parse(parser, upload->text + parser->bytes, end - parser->bytes);

	if (ret)
		cps_targets_refuse(parser, "targets");
	return ret;
}

static int add_to_upload(struct upload *upload, const char __user *buffer, size_t size)
{
	size_t start = upload->size, end;

	size = min(size, sizeof(upload->text) - start);
	if (copy_from_user(upload->text + start, buffer, size))
		return -EFAULT;
	upload->size += size;

	end = upload->size;
	if (end <= CPS_MAX_RULES_TEXT)
		while (end > start && upload->text[end - 1] != '\n')
			end--;
	return end > start ? check_upload(upload, &upload->parser, end) : 0;
}

static ssize_t targets_write(struct file *file, const char __user *buffer, size_t size,
			     loff_t *position)
{
	struct upload *upload = upload_of(file);
	int ret = -EINVAL;

	mutex_lock(&upload->lock);
	if (!upload->failed)
		ret = add_to_upload(upload, buffer, size);
	upload->failed = ret;
	mutex_unlock(&upload->lock);
	return ret ?: size;
}

/* The one chance to tell the writer about a last line with no newline. */
static int targets_flush(struct file *file, fl_owner_t owner)
{
	struct upload *upload = upload_of(file);
	struct cps_rule_parser parser;
	int ret = 0;

	if (!upload)
		return 0;
	mutex_lock(&upload->lock);
	parser = upload->parser;
	if (!upload->failed)
		ret = cps_rules_parse(&parser, upload->text + parser.bytes,
				      upload->size - parser.bytes);
	mutex_unlock(&upload->lock);
	return ret;
}

static int targets_release(struct inode *inode, struct file *file)
{
	struct upload *upload = upload_of(file);

	if (upload && !upload->size)
		pr_warn("targets: nothing was written. The rules are unchanged.\n");
	else if (upload && !upload->failed &&
		 cps_targets_set(upload->text, upload->size, "targets") == -ENOMEM)
		pr_err("targets: out of memory. The rules are unchanged.\n");
	kvfree(upload);
	return single_release(inode, file);
}

static const struct file_operations targets_operations = {
	.owner = THIS_MODULE,
	.open = targets_open,
	.read = seq_read,
	.write = targets_write,
	.flush = targets_flush,
	.release = targets_release,
	.llseek = seq_lseek,
};

static int trace_open(struct inode *inode, struct file *file)
{
	int ret = check_access();

	if (ret)
		return ret;
	file->private_data = kzalloc(sizeof(struct cps_pass), GFP_KERNEL);
	return file->private_data ? stream_open(inode, file) : -ENOMEM;
}

static ssize_t trace_read(struct file *file, char __user *buffer, size_t size, loff_t *position)
{
	return cps_reader_read(buffer, size, file->private_data);
}

static int trace_release(struct inode *inode, struct file *file)
{
	kfree(file->private_data);
	return 0;
}

static const struct file_operations trace_operations = {
	.owner = THIS_MODULE,
	.open = trace_open,
	.read = trace_read,
	.release = trace_release,
};

static ssize_t trace_pipe_read(struct file *file, char __user *buffer, size_t size,
			       loff_t *position)
{
	return cps_reader_follow(buffer, size, file->private_data, !(file->f_flags & O_NONBLOCK));
}

static const struct file_operations trace_pipe_operations = {
	.owner = THIS_MODULE,
	.open = trace_open,
	.read = trace_pipe_read,
	.poll = cps_reader_poll,
	.release = trace_release,
};

/*
 * A shell writes each line by itself, so a write that goes on where the last one
 * ended adds to its words. If any is refused, the earlier options come back.
 */
struct draft {
	struct mutex lock; /* for all below */
	size_t size;
	bool written, failed;
	char text[CPS_MAX_OPTIONS_TEXT + 1], earlier[CPS_MAX_OPTIONS_TEXT + 1];
};

static int options_open(struct inode *inode, struct file *file)
{
	struct draft *draft;
	int ret = check_access();

	if (ret)
		return ret;
	if ((file->f_mode & FMODE_WRITE) && (file->f_flags & O_APPEND)) {
		pr_err("options: words cannot be appended; write them all\n");
		return -EINVAL;
	}
	draft = kvzalloc(sizeof(*draft), GFP_KERNEL);
	if (!draft)
		return -ENOMEM;
	mutex_init(&draft->lock);
	/* With O_TRUNC, closing a file to which nothing was written clears the options. */
	draft->written = !(file->f_mode & FMODE_WRITE) || !(file->f_flags & O_TRUNC);
	file->private_data = draft;
	return 0;
}

static ssize_t options_read(struct file *file, char __user *buffer, size_t size, loff_t *position)
{
	char *text = kmalloc(CPS_MAX_OPTIONS_TEXT + 1, GFP_KERNEL);
	ssize_t ret;

	if (!text)
		return -ENOMEM;
	ret = simple_read_from_buffer(buffer, size, position, text, cps_options_show(text));
	kfree(text);
	return ret;
}

static int add_to_draft(struct draft *draft, const char __user *buffer, size_t size)
{
	if (size > CPS_MAX_OPTIONS_TEXT - draft->size) {
		pr_err("options: more than %d bytes. The options are unchanged.\n",
		       CPS_MAX_OPTIONS_TEXT);
		return -EINVAL;
	}
	if (copy_from_user(draft->text + draft->size, buffer, size))
		return -EFAULT;
	draft->size += size;
	draft->text[draft->size] = '\0';
	if (strlen(draft->text) != draft->size) {
		pr_err("options: a NUL byte, as in UTF-16; write UTF-8. The options are unchanged.\n");
		return -EINVAL;
	}
	return cps_options_set(draft->text);
}

static ssize_t options_write(struct file *file, const char __user *buffer, size_t size,
			     loff_t *position)
{
	struct draft *draft = file->private_data;
	int ret = -EINVAL;

	mutex_lock(&draft->lock);
	draft->written = true;
	if (!*position) {
		draft->size = 0;
		cps_options_show(draft->earlier);
	}
	if (!draft->failed) {
		bool is_partly_set = draft->size;

		ret = add_to_draft(draft, buffer, size);
		if (ret && is_partly_set)
			cps_options_set(draft->earlier);
		draft->failed = ret;
	}
	mutex_unlock(&draft->lock);
	if (ret)
		return ret;
	*position += size;
	return size;
}

static int options_release(struct inode *inode, struct file *file)
{
	struct draft *draft = file->private_data;

	if (!draft->written)
		cps_options_set("");
	kvfree(draft);
	return 0;
}

static const struct file_operations options_operations = {
	.owner = THIS_MODULE,
	.open = options_open,
	.read = options_read,
	.write = options_write,
	.release = options_release,
	.llseek = default_llseek,
};

static void *sites_start(struct seq_file *file, loff_t *position)
{
	mutex_lock(&cps_level_lock);
	return seq_list_start_head(&cps_functions, *position);
}

static void *sites_next(struct seq_file *file, void *entry, loff_t *position)
{
	return seq_list_next(entry, &cps_functions, position);
}

static void sites_stop(struct seq_file *file, void *entry)
{
	mutex_unlock(&cps_level_lock);
}

static int sites_show(struct seq_file *file, void *entry)
{
	const struct cps_function *function;

	if (entry == &cps_functions) {
		seq_puts(file, "# function level calls module path\n");
		return 0;
	}
	function = list_entry(entry, struct cps_function, list);
	seq_printf(file, "%s->%s %c %llu %s %s\n", kbasename(function->path), function->name,
		   function->loaded_sites ? '0' + function->level : '-',
		   cps_function_calls(function), function->module, function->path);
	return 0;
}

static const struct seq_operations sites_sequence = {
	.start = sites_start,
	.next = sites_next,
	.stop = sites_stop,
	.show = sites_show,
};

static int sites_open(struct inode *inode, struct file *file)
{
	return check_access() ?: seq_open(file, &sites_sequence);
}

static const struct file_operations sites_operations = {
	.owner = THIS_MODULE,
	.open = sites_open,
	.read = seq_read,
	.release = seq_release,
	.llseek = seq_lseek,
};

static int stats_show(struct seq_file *file, void *unused)
{
	static const char *const names[] = {
		[CPS_COUNT_ENTRIES] = "entries",
		[CPS_COUNT_EXITS] = "exits",
		[CPS_COUNT_MESSAGES] = "messages",
		[CPS_COUNT_WRITTEN] = "written",
		[CPS_COUNT_LOST] = "lost",
		[CPS_COUNT_LOST_BUFFER_FULL] = "lost_buffer_full",
		[CPS_COUNT_LOST_NESTED] = "lost_nested",
		[CPS_COUNT_LOST_NO_SLOT] = "lost_no_slot",
		[CPS_COUNT_LOG_PRINTED] = "log_printed",
		[CPS_COUNT_LOG_DROPPED] = "log_dropped",
	};
	u64 overwritten = cps_counter_total(CPS_COUNT_OVERWRITTEN);

	for (int i = 0; i < ARRAY_SIZE(names); i++)
		seq_printf(file, "%s %llu\n", names[i], cps_counter_total(i));
	seq_printf(file, "unfinished %lu\n", cps_depth_unfinished());
	if (overwritten)
		seq_printf(file, "overwritten %llu\n", overwritten);
	return 0;
}

static int stats_open(struct inode *inode, struct file *file)
{
	return check_access() ?: single_open(file, stats_show, NULL);
}

static const struct file_operations stats_operations = {
	.owner = THIS_MODULE,
	.open = stats_open,
	.read = seq_read,
	.release = single_release,
	.llseek = seq_lseek,
};

/*
 * "Unsafe" files go without the proxy that hides .flush. They need none: each
 * open file pins the module, and they are removed only at its exit.
 */
static void add_file(const char *name, umode_t mode, const struct file_operations *operations)
{
	debugfs_create_file_unsafe(name, mode, directory, NULL, operations);
}

void cps_control_init(void)
{
	directory = debugfs_create_dir("cps", NULL);
	if (IS_ERR(directory))
		pr_warn("no debugfs (error %ld): only the kernel log and the module's parameters will work\n",
			PTR_ERR(directory));
	add_file("level", 0600, &level_operations);
	add_file("targets", 0600, &targets_operations);
	add_file("trace", 0400, &trace_operations);
	add_file("trace_pipe", 0400, &trace_pipe_operations);
	add_file("options", 0600, &options_operations);
	add_file("sites", 0400, &sites_operations);
	add_file("stats", 0400, &stats_operations);
}

void cps_control_exit(void)
{
	debugfs_remove_recursive(directory);
	cps_reader_exit();
}
