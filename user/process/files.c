#include "process/files.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Enough for the programs and libraries of a build or a shell loop to be parsed only once. */
#define MAX_IDLE_FILES 64

/* An open descriptor keeps a deleted file on the disk, and its file system busy. */
#define MAX_IDLE_NS (30 * NS_PER_S)

struct mapped_file {
	struct files *files;
	char *key; /* NULL once the file has been rewritten, and may not be shared any more */
	char *path;
	int fd;
	uint32_t id;
	struct stat opened;
	size_t users;
	GList idle_link;
	int64_t idle_since_ns;
	void *attachment;
	GDestroyNotify destroy_attachment;
};

struct files {
	GHashTable *by_key;
	GQueue idle; /* longest idle first */
	uint32_t last_id;
};

static void file_unlist(struct mapped_file *file)
{
	if (file->key)
		g_hash_table_remove(file->files->by_key, file->key);
	g_clear_pointer(&file->key, g_free);
}

static void file_destroy(struct mapped_file *file)
{
	g_queue_unlink(&file->files->idle, &file->idle_link);
	file_unlist(file);
	if (file->attachment)
		file->destroy_attachment(file->attachment);
	close(file->fd);
	g_free(file->path);
	g_free(file);
}

struct origin *origin_create(const char *path, size_t max_path_bytes, int64_t mapped_ns)
{
	static const char deleted[] = " (deleted)";
	size_t length = strnlen(path, MIN(max_path_bytes, PATH_MAX));
	struct origin *origin = g_rc_box_alloc0(sizeof(*origin) + length + 1);

	memcpy(origin->path, path, length);
	if (g_str_has_suffix(origin->path, deleted))
		origin->path[length - strlen(deleted)] = '\0';
	origin->mapped_ns = mapped_ns;
	return origin;
}

struct origin *origin_acquire(struct origin *origin)
{
	return g_rc_box_acquire(origin);
}

static void origin_clear(void *data)
{
	struct mapped_file *file = ((struct origin *)data)->file;

	if (!file || --file->users)
		return;
	file->idle_since_ns = now_ns();
	g_queue_push_tail_link(&file->files->idle, &file->idle_link);
}

void origin_release(struct origin *origin)
{
	g_rc_box_release_full(origin, origin_clear);
}

struct files *files_create(void)
{
	struct files *files = g_new0(struct files, 1);

	files->by_key = g_hash_table_new(g_str_hash, g_str_equal);
	return files;
}

void files_destroy(struct files *files)
{
	while (files->idle.head)
		file_destroy(files->idle.head->data);
	g_hash_table_destroy(files->by_key);
	g_free(files);
}

/*
 * The path counts too: it is in the frames' names, and a stripped copy has its original's build
 * id. An inode number will do here, since it cannot be reused while we hold the file open.
 */
static char *key_of(const struct origin *origin)
{
	g_autofree char *id = g_base64_encode(origin->build_id, origin->build_id_bytes);

	return g_strdup_printf("%s %" PRIx64 " %" PRIx64 " %s", id, origin->device, origin->inode,
			       origin->path);
}

bool is_after(struct timespec wall, int64_t time_ns)
{
	int64_t wall_ns = g_get_real_time() * NS_PER_US - (now_ns() - time_ns);

	return wall.tv_sec != wall_ns / NS_PER_S ? wall.tv_sec > wall_ns / NS_PER_S
						 : wall.tv_nsec > wall_ns % NS_PER_S;
}

static bool was_rewritten(const struct mapped_file *file)
{
	struct stat now;

	return fstat(file->fd, &now) != 0 || now.st_size != file->opened.st_size ||
	       now.st_mtim.tv_sec != file->opened.st_mtim.tv_sec ||
	       now.st_mtim.tv_nsec != file->opened.st_mtim.tv_nsec;
}

static struct mapped_file *file_create(struct files *files, const char *key, const char *path,
				       int fd)
{
	struct mapped_file *file = g_new0(struct mapped_file, 1);

	file->files = files;
	file->key = g_strdup(key);
	file->path = g_strdup(path);
	file->fd = fd;
	file->id = ++files->last_id;
	file->users = 1;
	file->idle_link.data = file;
	fstat(fd, &file->opened);
	g_hash_table_insert(files->by_key, file->key, file);
	return file;
}

void files_find(struct files *files, struct origin *origin, const struct mapping *mapping,
		const struct lineage *lineage)
{
	bool is_vdso = strcmp(origin->path, "[vdso]") == 0;

	/* A 32-bit process has another vDSO than ours. */
	if (is_vdso ? mapping->start <= UINT32_MAX : !origin->inode && !origin->build_id_bytes)
		return;
	g_autofree char *key = key_of(origin);
	struct mapped_file *file = g_hash_table_lookup(files->by_key, key);

	if (file && !was_rewritten(file)) {
		if (file->users++ == 0)
			g_queue_unlink(&files->idle, &file->idle_link);
		origin->file = file;
		return;
	}
	if (file)
		file_unlist(file);
	int fd = origin_open(origin, mapping, lineage);

	if (fd >= 0)
		origin->file = file_create(files, key, origin->path, fd);
}

void files_trim(struct files *files)
{
	int64_t stale_ns = now_ns() - MAX_IDLE_NS;

	for (struct mapped_file *file; (file = g_queue_peek_head(&files->idle));) {
		if (files->idle.length <= MAX_IDLE_FILES && file->idle_since_ns > stale_ns)
			break;
		file_destroy(file);
	}
}

int mapped_file_fd(struct mapped_file *file)
{
	return file->fd;
}

uint32_t mapped_file_id(const struct mapped_file *file)
{
	return file->id;
}

const char *mapped_file_path(const struct mapped_file *file)
{
	return file->path;
}

void *mapped_file_attachment(const struct mapped_file *file)
{
	return file->attachment;
}

void mapped_file_attach(struct mapped_file *file, void *attachment, GDestroyNotify destroy)
{
	file->attachment = attachment;
	file->destroy_attachment = destroy;
}
