#include "probes/code_file.h"

#include <sys/stat.h>
#include <unistd.h>

#include "elf/elf_file.h"
#include "elf/extents.h"
#include "symbols/symbols.h"

#define MAX_FUNCTION_BYTES (4 * MIB)

struct code_file {
	GHashTable *files;
	char *key;
	size_t users;
	int fd;
	Elf *elf;
	GArray *extents;	 /* read when first needed */
	struct symbols *symbols; /* likewise, for code that has no unwind tables */

	/* The function that was studied last. */
	uint64_t function_offset;
	uint8_t *bytes;
	struct function_code *function;
};

GHashTable *code_files_create(void)
{
	return g_hash_table_new(g_str_hash, g_str_equal);
}

static char *key_of(int fd)
{
	struct stat status = { 0 };

	fstat(fd, &status);
	return g_strdup_printf("%jx %jx %jx %jx.%lx", (uintmax_t)status.st_dev,
			       (uintmax_t)status.st_ino, (uintmax_t)status.st_size,
			       (uintmax_t)status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

struct code_file *code_file_acquire(GHashTable *files, int fd)
{
	if (fd < 0)
		return NULL;
	g_autofree char *key = key_of(fd);
	struct code_file *file = g_hash_table_lookup(files, key);

	if (file) {
		close(fd);
		file->users++;
		return file;
	}
	file = g_new(struct code_file, 1);
	*file = (struct code_file){ .files = files,
				    .key = g_steal_pointer(&key),
				    .users = 1,
				    .fd = fd,
				    .elf = elf_file_open(fd) };
	g_hash_table_insert(files, file->key, file);
	if (elf_file_is_native(file->elf))
		return file;
	code_file_release(file);
	return NULL;
}

void code_file_release(struct code_file *file)
{
	if (--file->users)
		return;
	g_hash_table_remove(file->files, file->key);
	g_clear_pointer(&file->symbols, symbols_destroy);
	g_clear_pointer(&file->extents, g_array_unref);
	elf_end(file->elf);
	close(file->fd);
	g_free(file->function);
	g_free(file->bytes);
	g_free(file->key);
	g_free(file);
}

int code_file_fd(const struct code_file *file)
{
	return file->fd;
}

bool code_file_has_changed(const struct code_file *file)
{
	g_autofree char *key = key_of(file->fd);

	return !g_str_equal(key, file->key);
}

/* Of a symbol with no size, only the first instruction is known to be one. */
static bool find_function(struct code_file *file, uint64_t address, struct code_extent *function)
{
	if (!file->extents)
		file->extents = extents_read(file->elf, false);
	const struct code_extent *described = extents_find(file->extents, address);

	if (described) {
		*function = *described;
		return true;
	}
	if (!file->symbols)
		file->symbols = symbols_create(file->elf);
	const struct symbol *symbol = symbols_find(file->symbols, address);

	if (symbol)
		*function = (struct code_extent){ symbol->start, symbol->size_bytes };
	return symbol && (!symbol->unsized || symbol->start == address);
}

/* Studies the function that holds the offset. False if none is known to. */
static bool study(struct code_file *file, uint64_t offset)
{
	struct code_extent function;
	uint64_t address;

	if (!elf_file_address(file->elf, offset, &address) ||
	    !find_function(file, address, &function) || address - function.start > offset)
		return false;
	size_t size_bytes = MIN(function.size_bytes, MAX_FUNCTION_BYTES);

	g_free(file->function);
	g_free(file->bytes);
	file->function_offset = offset - (address - function.start);
	file->bytes = g_malloc0(size_bytes + MAX_INSTRUCTION_BYTES);
	ssize_t got = pread(file->fd, file->bytes, size_bytes, (off_t)file->function_offset);

	file->function = function_code_study(file->bytes, MAX(got, 0));
	return true;
}

static bool is_in_studied(const struct code_file *file, uint64_t offset)
{
	return file->function &&
	       function_code_has_instruction(file->function, offset - file->function_offset);
}

bool code_file_has_instruction(struct code_file *file, uint64_t offset)
{
	return is_in_studied(file, offset) || (study(file, offset) && is_in_studied(file, offset));
}

/* What bpf/marks.bpf.c reads at each kind of probe. */
static struct site_needs needs_of(enum mark_kind kind)
{
	const unsigned entry = RETURN_ADDRESS_BIT;

	switch (kind) {
	case MARK_RETURN:
		return (struct site_needs){ .at_loop = AT_LOOP_GIVE_UP, .ignores_strays = true };
	case MARK_STEP:
		return (struct site_needs){ .at_loop = AT_LOOP_PASS };
	case MARK_FORK_GNU:
		return (struct site_needs){ .reads = entry | ARGUMENT_BIT(1) | ARGUMENT_BIT(2) };
	case MARK_FORK_LLVM:
		return (struct site_needs){ .reads = ALL_READ_REGISTERS & ~ARGUMENT_BIT(1) };
	case MARK_REGION_BEGIN:
		return (struct site_needs){ .reads = entry | ARGUMENT_BIT(1) | ARGUMENT_BIT(3) };
	case MARK_PTHREAD_BARRIER:
		return (struct site_needs){ .reads = entry | ARGUMENT_BIT(1) };
	default:
		return (struct site_needs){ .reads = entry, .at_loop = AT_LOOP_STAY };
	}
}

struct probe_place code_file_place(struct code_file *file, uint64_t offset, enum mark_kind kind,
				   bool shadow_stacks)
{
	struct site_needs needs = needs_of(kind);

	if (!code_file_has_instruction(file, offset))
		return (struct probe_place){ .way = PROBE_NEVER };
	needs.shadow_stacks = shadow_stacks;
	return choose_place(file->function, offset - file->function_offset, &needs);
}

/* A linker that drops a function may keep its note, with an address that means nothing. */
struct probe_place code_file_usdt_place(struct code_file *file, uint64_t offset)
{
	uint8_t code[MAX_INSTRUCTION_BYTES] = { 0 };
	bool is_no_op = pread(file->fd, code, sizeof(code), (off_t)offset) > 0 &&
			memcmp(code, NO_OP_CODE, strlen(NO_OP_CODE)) == 0;

	/* In a file stripped of all else, the note is all that we have to go by. */
	if (!is_no_op || (study(file, offset) && !is_in_studied(file, offset)))
		return (struct probe_place){ .way = PROBE_NEVER };
	return (struct probe_place){ .way = probing_of(code).way };
}
