// SPDX-License-Identifier: GPL-2.0
/*
 * An Open-Channel 2.0 SSD of 64 MiB in memory, for a 64-bit Linux 5.10.
 * Like flash, it refuses a write anywhere but at a chunk's write pointer.
 * Like a controller, it completes from an interrupt.
 */

#include <linux/irq_work.h>
#include <linux/lightnvm.h>
#include <linux/module.h>
#include <linux/vmalloc.h>

#define SECTOR_BITS 7
#define CHUNK_BITS 5
#define UNIT_BITS 1
#define GROUP_BITS 1
#define SECTORS_PER_CHUNK BIT(SECTOR_BITS)
#define CHUNKS BIT(CHUNK_BITS + UNIT_BITS + GROUP_BITS)
#define SECTOR_BYTES 4096
#define OUT_OF_BAND_BYTES 16

struct sector {
	u8 data[SECTOR_BYTES];
	u8 out_of_band[OUT_OF_BAND_BYTES];
};

struct completion_entry {
	struct llist_node node;
	struct nvm_rq *request;
};

/* With the address's fields packed, an address is an index into these. */
static struct sector *sectors;
static unsigned int write_pointers[CHUNKS];
static DEFINE_SPINLOCK(media_lock);

static LLIST_HEAD(completions);
static struct irq_work interrupt;
static struct request_queue *queue;
static struct nvm_dev *device;

static void describe_addresses(struct nvm_addrf *format)
{
	format->sec_len = SECTOR_BITS;
	format->chk_len = CHUNK_BITS;
	format->lun_len = UNIT_BITS;
	format->ch_len = GROUP_BITS;
	format->chk_offset = SECTOR_BITS;
	format->lun_offset = format->chk_offset + CHUNK_BITS;
	format->ch_offset = format->lun_offset + UNIT_BITS;
	format->sec_mask = BIT(SECTOR_BITS) - 1;
	format->chk_mask = (BIT(CHUNK_BITS) - 1) << format->chk_offset;
	format->lun_mask = (BIT(UNIT_BITS) - 1) << format->lun_offset;
	format->ch_mask = (BIT(GROUP_BITS) - 1) << format->ch_offset;
}

static int identify(struct nvm_dev *dev)
{
	dev->geo = (struct nvm_geo){
		.major_ver_id = 2,
		.version = NVM_OCSSD_SPEC_20,
		.num_ch = BIT(GROUP_BITS),
		.num_lun = BIT(UNIT_BITS),
		.num_chk = BIT(CHUNK_BITS),
		.all_luns = BIT(GROUP_BITS + UNIT_BITS),
		.all_chunks = CHUNKS,
		.total_secs = CHUNKS * SECTORS_PER_CHUNK,
		.clba = SECTORS_PER_CHUNK,
		.csecs = SECTOR_BYTES,
		.sos = OUT_OF_BAND_BYTES,
		.ws_min = 4,
		.ws_opt = 8,
		.mw_cunits = 8,
	};
	describe_addresses(&dev->geo.addrf);
	return 0;
}

static int report_chunks(struct nvm_dev *dev, sector_t start, int count, struct nvm_chk_meta *meta)
{
	for (; count--; start += SECTORS_PER_CHUNK, meta++) {
		if (start >= CHUNKS * SECTORS_PER_CHUNK)
			return -EINVAL;
		*meta = (struct nvm_chk_meta){
			.state = NVM_CHK_ST_OPEN,
			.type = NVM_CHK_TP_W_SEQ,
			.slba = start,
			.cnlb = SECTORS_PER_CHUNK,
			.wp = READ_ONCE(write_pointers[start >> SECTOR_BITS]),
		};
		if (!meta->wp)
			meta->state = NVM_CHK_ST_FREE;
		else if (meta->wp == SECTORS_PER_CHUNK)
			meta->state = NVM_CHK_ST_CLOSED;
	}
	return 0;
}

static void copy(void *media, void *host, size_t size, bool write)
{
	memcpy(write ? media : host, write ? host : media, size);
}

static void copy_bio(u8 *media, struct bio *bio, struct bvec_iter *position, bool write)
{
	unsigned int done = 0;

	while (done < SECTOR_BYTES && position->bi_size) {
		struct bio_vec piece = bio_iter_iovec(bio, *position);
		unsigned int size = min(piece.bv_len, SECTOR_BYTES - done);

		copy(media + done, page_address(piece.bv_page) + piece.bv_offset, size, write);
		bio_advance_iter(bio, position, size);
		done += size;
	}
}

static int execute(struct nvm_rq *request, void *buffer)
{
	struct bvec_iter position = request->bio ? request->bio->bi_iter : (struct bvec_iter){};
	bool write = request->opcode == NVM_OP_PWRITE;
	unsigned int i;

	for (i = 0; i < request->nr_ppas; i++) {
		u64 address = nvm_rq_to_ppa_list(request)[i].ppa;
		unsigned int *pointer, offset = address % SECTORS_PER_CHUNK;
		struct sector *sector;

		if (address >= CHUNKS * SECTORS_PER_CHUNK)
			return -EINVAL;
		pointer = &write_pointers[address >> SECTOR_BITS];
		sector = &sectors[address];
		if (request->opcode == NVM_OP_ERASE) {
			*pointer = 0;
			continue;
		}
		if (write ? offset != *pointer : offset >= *pointer)
			return write ? NVM_RSP_ERR_FAILWRITE : NVM_RSP_ERR_EMPTYPAGE;
		*pointer += write;

		if (request->bio)
			copy_bio(sector->data, request->bio, &position, write);
		else if (buffer)
			copy(sector->data, buffer + i * SECTOR_BYTES, SECTOR_BYTES, write);
		if (request->meta_list)
			copy(sector->out_of_band, request->meta_list + i * OUT_OF_BAND_BYTES,
			     OUT_OF_BAND_BYTES, write);
	}
	return 0;
}

static int submit(struct nvm_dev *dev, struct nvm_rq *request, void *buffer)
{
	struct completion_entry *entry = kmalloc(sizeof(*entry), GFP_NOIO);

	if (!entry)
		return -ENOMEM;
	spin_lock(&media_lock);
	request->error = execute(request, buffer);
	spin_unlock(&media_lock);
	request->ppa_status = request->error ? ~0ULL : 0;

	entry->request = request;
	llist_add(&entry->node, &completions);
	irq_work_queue(&interrupt);
	return 0;
}

static void complete_requests(struct irq_work *work)
{
	struct llist_node *list = llist_reverse_order(llist_del_all(&completions));
	struct completion_entry *entry, *next;

	llist_for_each_entry_safe(entry, next, list, node) {
		nvm_end_io(entry->request);
		kfree(entry);
	}
}

static void *create_pool(struct nvm_dev *dev, char *name, int size)
{
	return kmem_cache_create("ocssd_ram", size, PAGE_SIZE, 0, NULL);
}

static void destroy_pool(void *pool)
{
	kmem_cache_destroy(pool);
}

static void *allocate_from_pool(struct nvm_dev *dev, void *pool, gfp_t flags, dma_addr_t *handle)
{
	*handle = 0;
	return kmem_cache_zalloc(pool, flags);
}

static void free_to_pool(void *pool, void *memory, dma_addr_t handle)
{
	kmem_cache_free(pool, memory);
}

static struct nvm_dev_ops operations = {
	.identity = identify,
	.get_chk_meta = report_chunks,
	.submit_io = submit,
	.create_dma_pool = create_pool,
	.destroy_dma_pool = destroy_pool,
	.dev_dma_alloc = allocate_from_pool,
	.dev_dma_free = free_to_pool,
};

static int __init ocssd_init(void)
{
	int ret = -ENOMEM;

	init_irq_work(&interrupt, complete_requests);
	sectors = vzalloc(CHUNKS * SECTORS_PER_CHUNK * sizeof(*sectors));
	if (!sectors)
		return ret;
	queue = blk_alloc_queue(NUMA_NO_NODE);
	if (!queue)
		goto free_sectors;
	blk_queue_logical_block_size(queue, SECTOR_BYTES);
	blk_queue_max_hw_sectors(queue, NVM_MAX_VLBA * SECTOR_BYTES >> SECTOR_SHIFT);

	device = nvm_alloc_dev(NUMA_NO_NODE);
	if (!device)
		goto free_queue;
	device->q = queue;
	device->ops = &operations;
	strscpy(device->name, "ocssd0", sizeof(device->name));
	/* It frees the device if it fails. */
	ret = nvm_register(device);
	if (!ret)
		return 0;

free_queue:
	blk_cleanup_queue(queue);
free_sectors:
	vfree(sectors);
	return ret;
}

static void __exit ocssd_exit(void)
{
	nvm_unregister(device);
	irq_work_sync(&interrupt);
	blk_cleanup_queue(queue);
	vfree(sectors);
}

module_init(ocssd_init);
module_exit(ocssd_exit);
MODULE_LICENSE("GPL");
MODULE_DESCRIPTION("An Open-Channel 2.0 SSD in memory, for trying pblk");
