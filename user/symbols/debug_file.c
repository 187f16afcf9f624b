#include "symbols/debug_file.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <lzma.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#include "elf/budget.h"
#include "process/procfs.h"
#include "symbols/debuginfod.h"

#define DEBUG_FOLDER "/usr/lib/debug"
#define CHUNK_BYTES (64 * KIB)

/* Linkers make 8 to 32 bytes. */
#define MAX_ID_BYTES 64

/* About a second of reading; only a file with no build id needs it. */
#define MAX_CHECKSUMMED_BYTES (1024 * MIB)

/* Also about a second's work, and room for the symbols of the largest programs. */
#define MAX_UNPACKED_BYTES (128 * MIB)

struct search {
	GBytes *build_id; /* or NULL */
	bool has_checksum;
	uint32_t checksum;
	GPtrArray *paths;
};

/* Takes the descriptor, which may be -1. */
static struct debug_file *debug_file_create(int fd, const char *path)
{
	size_t held_bytes = 0;
	Elf *elf = fd < 0 ? NULL : budget_open_elf(&held_bytes, fd);

	if (!elf) {
		close_fd(&fd);
		return NULL;
	}
	struct debug_file *file = g_new(struct debug_file, 1);

	*file = (struct debug_file){ fd, elf, g_strdup(path),
				     path && g_str_has_prefix(path, DEBUG_FOLDER "/"), held_bytes };
	return file;
}

void debug_file_destroy(struct debug_file *file)
{
	elf_end(file->elf);
	budget_give_back(&file->held_bytes);
	close(file->fd);
	g_free(file->path);
	g_free(file);
}

static int open_regular(int root_fd, const char *path)
{
	auto_close int path_fd = open_in_root(root_fd, path);

	return procfs_reopen(path_fd);
}

static GBytes *id_from(const void *bytes, ssize_t count)
{
	return count > 1 && count <= MAX_ID_BYTES ? g_bytes_new(bytes, count) : NULL;
}

static GBytes *build_id_of(Elf *elf)
{
	const void *bytes = NULL;
	ssize_t count = dwelf_elf_gnu_build_id(elf, &bytes);

	return id_from(bytes, count);
}

static bool has_checksum(int fd, uint32_t expected)
{
	g_autofree uint8_t *chunk = g_malloc(CHUNK_BYTES);
	uLong checksum = 0;
	ssize_t count;

	for (size_t at = 0; at < MAX_CHECKSUMMED_BYTES; at += count) {
		count = pread(fd, chunk, CHUNK_BYTES, (off_t)at);
		if (count <= 0)
			return checksum == expected;
		checksum = crc32(checksum, chunk, count);
	}
	return false;
}

static bool matches(const struct search *search, const struct debug_file *file)
{
	g_autoptr(GBytes) id = build_id_of(file->elf);

	if (id && search->build_id)
		return g_bytes_equal(id, search->build_id);
	return search->has_checksum && has_checksum(file->fd, search->checksum);
}

/* Takes the build id, which may be NULL. */
static struct search search_begin(GBytes *build_id)
{
	struct search search = { .build_id = build_id,
				 .paths = g_ptr_array_new_with_free_func(g_free) };

	if (!build_id)
		return search;
	GString *path = g_string_new(DEBUG_FOLDER "/.build-id/");
	const uint8_t *bytes = g_bytes_get_data(build_id, NULL);

	for (size_t i = 0; i < g_bytes_get_size(build_id); i++)
		g_string_append_printf(path, "%02x%s", bytes[i], i ? "" : "/");
	g_ptr_array_add(search.paths, g_string_free(g_string_append(path, ".debug"), false));
	return search;
}

static void search_end(struct search *search)
{
	g_bytes_unref(search->build_id);
	g_ptr_array_unref(search->paths);
}

static struct debug_file *search_run(const struct search *search, const char *owner, int root_fd)
{
	auto_close int our_root_fd = open("/", O_PATH | O_CLOEXEC);
	guint count = search->paths->len;
	const char *refused = NULL;
	struct debug_file *file;

	for (guint i = 0; i < 2 * count; i++) {
		const char *path = search->paths->pdata[i < count ? i : i - count];

		/* A debug link often has the very name of the file that it is in. */
		if (strcmp(path, owner) == 0)
			continue;
		file = debug_file_create(open_regular(i < count ? root_fd : our_root_fd, path),
					 path);
		if (file && matches(search, file))
			return file;
		if (file)
			refused = refused ?: path;
		g_clear_pointer(&file, debug_file_destroy);
	}
	file = debug_file_create(search->build_id ? debuginfod_fetch(search->build_id, owner) : -1,
				 NULL);
	if (file && matches(search, file))
		return file;
	if (file || refused)
		warn_once("%s is from another build of %s; install the matching debug file",
			  refused ?: "the file from debuginfod", owner);
	g_clear_pointer(&file, debug_file_destroy);
	return NULL;
}

/* Both kinds of link are a name, a NUL, and then what identifies the file. */
static const char *read_link(Elf *elf, const char *section, size_t *link_bytes)
{
	GElf_Shdr header;
	Elf_Scn *found = elf_file_section(elf, section, &header);
	Elf_Data *data = found && header.sh_size < PATH_MAX ? elf_file_data(found) : NULL;

	if (!data || !memchr(data->d_buf, '\0', data->d_size))
		return NULL;
	*link_bytes = data->d_size;
	return data->d_buf;
}

struct debug_file *debug_file_find(Elf *elf, const char *path, int root_fd)
{
	struct search search __attribute__((cleanup(search_end))) = search_begin(build_id_of(elf));
	g_autofree char *folder = g_path_get_dirname(path);
	size_t link_bytes;
	const char *link = read_link(elf, ".gnu_debuglink", &link_bytes);

	if (link && !strchr(link, '/') && link_bytes > sizeof(search.checksum)) {
		search.has_checksum = true;
		memcpy(&search.checksum, link + link_bytes - sizeof(search.checksum),
		       sizeof(search.checksum));
		g_ptr_array_add(search.paths, g_build_filename(folder, link, NULL));
		g_ptr_array_add(search.paths, g_build_filename(folder, ".debug", link, NULL));
		g_ptr_array_add(search.paths, g_build_filename(DEBUG_FOLDER, folder, link, NULL));
	}
	return search_run(&search, path, root_fd);
}

struct debug_file *debug_file_find_shared(Elf *elf, const char *path, int root_fd)
{
	size_t link_bytes;
	const char *link = read_link(elf, ".gnu_debugaltlink", &link_bytes);

	if (!link)
		return NULL;
	size_t name_bytes = strlen(link) + 1;
	struct search search __attribute__((cleanup(search_end))) =
		search_begin(id_from(link + name_bytes, (ssize_t)(link_bytes - name_bytes)));
	g_autofree char *folder = g_path_get_dirname(path);

	g_ptr_array_add(search.paths, g_build_filename(link[0] == '/' ? "" : folder, link, NULL));
	return search_run(&search, path, root_fd);
}

static bool unpack_into(int fd, const Elf_Data *packed)
{
	lzma_stream stream __attribute__((cleanup(lzma_end))) = LZMA_STREAM_INIT;
	g_autofree uint8_t *chunk = g_malloc(CHUNK_BYTES);
	lzma_ret status = lzma_stream_decoder(&stream, MAX_UNPACKED_BYTES, 0);

	stream.next_in = packed->d_buf;
	stream.avail_in = packed->d_size;
	while (status == LZMA_OK && stream.total_out < MAX_UNPACKED_BYTES) {
		stream.next_out = chunk;
		stream.avail_out = CHUNK_BYTES;
		status = lzma_code(&stream, LZMA_FINISH);
		if (write(fd, chunk, stream.next_out - chunk) != stream.next_out - chunk)
			return false;
	}
	return status == LZMA_STREAM_END;
}

struct debug_file *debug_file_unpack(Elf *elf)
{
	GElf_Shdr header;
	Elf_Data *packed = elf_file_data(elf_file_section(elf, ".gnu_debugdata", &header));
	int fd = packed ? memfd_create("debugdata", MFD_CLOEXEC) : -1;

	if (fd < 0 || !unpack_into(fd, packed)) {
		close_fd(&fd);
		return NULL;
	}
	struct debug_file *file = debug_file_create(fd, NULL);

	/* The file itself is in memory too. */
	if (file && !budget_take(&file->held_bytes, lseek(fd, 0, SEEK_END)))
		g_clear_pointer(&file, debug_file_destroy);
	return file;
}
