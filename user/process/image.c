#include "process/image.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "base/search.h"
#include "base/stall.h"
#include "base/text.h"
#include "process/procfs.h"

/* A mapping, with when it was in force. */
struct region {
	struct mapping mapping; /* first, so that each can be had from the other */
	struct origin *origin;
	int64_t from_ns;
	int64_t until_ns;
	bool searched; /* for its file */
};

struct image_attachment {
	struct image_attachment *next;
	const void *owner;
	void *data;
	GDestroyNotify destroy;
};

static void region_clear(void *region)
{
	origin_release(((struct region *)region)->origin);
}

static GArray *regions_create(void)
{
	GArray *regions = array_of(struct region);

	g_array_set_clear_func(regions, region_clear);
	return regions;
}

static struct region *region_at(GArray *regions, size_t index)
{
	return index < regions->len ? &g_array_index(regions, struct region, index) : NULL;
}

/* The index of the first region that ends above the address. */
static size_t regions_search(GArray *regions, uint64_t address)
{
	return count_at_or_before(struct region, mapping.end, regions, address);
}

/* Inserts a copy of the part of `region` that lies between two addresses. */
static void regions_insert(GArray *regions, size_t index, struct region region, uint64_t start,
			   uint64_t end)
{
	start = MAX(start, region.mapping.start);
	region.mapping.file_offset += start - region.mapping.start;
	region.mapping.start = start;
	region.mapping.end = MIN(end, region.mapping.end);
	region.searched = false;
	origin_acquire(region.origin);
	g_array_insert_val(regions, index, region);
}

struct image *image_create(struct files *files, const struct lineage *lineage, int64_t begin_ns)
{
	struct image *image = g_new0(struct image, 1);

	image->files = files;
	image->lineage = *lineage;
	image->begin_ns = begin_ns;
	image->current = regions_create();
	image->retired = regions_create();
	return image;
}

void image_destroy(struct image *image)
{
	for (struct image *older; image; image = older) {
		older = image->older;
		for (struct image_attachment *at = image->attachments, *next; at; at = next) {
			next = at->next;
			at->destroy(at->data);
			g_free(at);
		}
		g_array_unref(image->current);
		g_array_unref(image->retired);
		g_free(image);
	}
}

/* The kernel does not report unmapping, so a region lasts until another takes its addresses. */
static void retire(struct image *image, uint64_t start, uint64_t end, int64_t time_ns)
{
	size_t index = regions_search(image->current, start);

	for (struct region *at;
	     (at = region_at(image->current, index)) && at->mapping.start < end;) {
		struct region old = *at;

		at->until_ns = time_ns;
		regions_insert(image->retired, image->retired->len, *at, start, end);
		g_array_remove_index(image->current, index);
		if (old.mapping.start < start)
			regions_insert(image->current, index++, old, 0, start);
		if (old.mapping.end > end)
			regions_insert(image->current, index++, old, end, UINT64_MAX);
	}
}

void image_map(struct image *image, const struct map_record *record)
{
	int64_t time_ns = (int64_t)record->header.time_ns;
	size_t path_at = offsetof(struct map_record, path);
	uint64_t end = record->start + record->length_bytes;

	if (end <= record->start || record->header.size_bytes <= path_at)
		return;
	struct origin *origin =
		origin_create(record->path, record->header.size_bytes - path_at, time_ns);
	struct region region = {
		.mapping = { record->start, end, record->file_offset, origin->path },
		.origin = origin,
		.from_ns = time_ns,
		.until_ns = INT64_MAX,
	};

	origin->build_id_bytes = MIN(record->build_id_bytes, MAX_BUILD_ID_BYTES);
	memcpy(origin->build_id, record->build_id, origin->build_id_bytes);
	if (!origin->build_id_bytes) {
		origin->device = record->device;
		origin->inode = record->inode;
		origin->inode_generation = record->inode_generation;
	}
	if (strcmp(origin->path, "[vdso]") == 0)
		region.mapping.file_offset = 0;
	retire(image, record->start, end, time_ns);
	g_array_insert_val(image->current, regions_search(image->current, record->start), region);
}

static void fill_gaps(struct image *image, const struct region *region)
{
	uint64_t start = region->mapping.start;

	while (start < region->mapping.end) {
		size_t index = regions_search(image->current, start);
		const struct region *next = region_at(image->current, index);
		uint64_t gap_end = next ? next->mapping.start : UINT64_MAX;
		uint64_t next_end = next ? next->mapping.end : UINT64_MAX;

		if (start < gap_end)
			regions_insert(image->current, index, *region, start, gap_end);
		start = next_end;
	}
}

void image_inherit(struct image *image, const struct image *parent)
{
	array_each(struct region, region, parent->current)
		if (region->from_ns <= image->begin_ns)
			fill_gaps(image, region);
	array_each(struct region, region, parent->retired) {
		struct region copy = *region;

		copy.until_ns = INT64_MAX;
		if (region->from_ns <= image->begin_ns && image->begin_ns < region->until_ns)
			fill_gaps(image, &copy);
	}
}

static void read_region(char *line, int64_t time_ns, GArray *regions)
{
	struct region region = { .from_ns = INT64_MIN, .until_ns = INT64_MAX };
	struct mapping *mapping = &region.mapping;
	unsigned int major, minor;
	uint64_t inode;
	char access[5];
	int path_at = 0;

	/* NOLINTNEXTLINE(cert-err34-c): the kernel wrote these numbers */
	if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64 " %n",
		   &mapping->start, &mapping->end, access, &mapping->file_offset, &major, &minor,
		   &inode, &path_at) != 7 ||
	    !strchr(access, 'x'))
		return;
	region.origin = origin_create(line[path_at] ? line + path_at : "//anon", SIZE_MAX, time_ns);
	region.origin->device = makedev(major, minor);
	region.origin->inode = inode;
	mapping->path = region.origin->path;
	g_array_append_val(regions, region);
}

/* Appends the executable mappings to an array of regions, by address. */
/* False if the process is stalled. */
static bool read_regions(uint32_t pid, GArray *regions)
{
	int64_t time_ns = now_ns();
	bool stalled;
	g_autofree char *maps =
		read_unless_stalled(procfs_live_thread(pid) ?: pid, "maps", NULL, &stalled);

	for (char *rest = maps; rest;)
		read_region(strsep(&rest, "\n"), time_ns, regions);
	return !stalled;
}

void image_read_procfs(struct image *image)
{
	g_autoptr(GArray) regions = regions_create();

	image->partial = !read_regions(image->lineage.pids[0], regions);
	array_each(struct region, region, regions)
		fill_gaps(image, region);
}

void image_distrust(struct image *image)
{
	g_array_set_size(image->current, 0);
	g_array_set_size(image->retired, 0);
	image->partial = true;
	image->forked = false;
}

void image_forget_before(struct image *image, int64_t time_ns)
{
	size_t count = 0;

	while (count < image->retired->len && region_at(image->retired, count)->until_ns <= time_ns)
		count++;
	if (count)
		g_array_remove_range(image->retired, 0, count);
}

struct mapping *image_find(struct image *image, uint64_t address, int64_t time_ns)
{
	struct region *now = region_at(image->current, regions_search(image->current, address));

	if (!now || address < now->mapping.start)
		return NULL;
	if (now->from_ns <= time_ns)
		return &now->mapping;
	array_each(struct region, old, image->retired)
		if (old->mapping.start <= address && address < old->mapping.end &&
		    old->from_ns <= time_ns && time_ns < old->until_ns)
			return &old->mapping;
	return NULL;
}

struct mapping *image_mapping(struct image *image, size_t index)
{
	return (struct mapping *)region_at(image->current, index);
}

struct mapping *image_mapping_named(struct image *image, const char *patterns)
{
	array_each(struct region, region, image->current)
		if (name_matches(region->mapping.path, patterns))
			return &region->mapping;
	return NULL;
}

struct mapped_file *image_file(struct image *image, struct mapping *mapping)
{
	struct region *region = (struct region *)mapping;

	if (!region->origin->file && !region->searched) {
		region->searched = true;
		files_find(image->files, region->origin, mapping, &image->lineage);
	}
	return region->origin->file;
}

struct mapped_file *mapping_known_file(const struct mapping *mapping)
{
	return ((const struct region *)mapping)->origin->file;
}

int image_open_inode(struct image *image, const struct mapping *mapping)
{
	return origin_open_inode(((const struct region *)mapping)->origin, mapping,
				 image->lineage.pids[0]);
}

void *image_attachment(const struct image *image, const void *owner)
{
	for (struct image_attachment *at = image->attachments; at; at = at->next)
		if (at->owner == owner)
			return at->data;
	return NULL;
}

void image_attach(struct image *image, const void *owner, void *data, GDestroyNotify destroy)
{
	struct image_attachment attachment = {
		.next = image->attachments, .owner = owner, .data = data, .destroy = destroy
	};

	image->attachments = g_memdup2(&attachment, sizeof(attachment));
}
