#include "runtimes/jit/jitdump.h"

#include <sys/stat.h>
#include <unistd.h>

#define MAGIC 0x4a695444
#define MAX_NAME_BYTES 4096

/* In one call, so that a file of empty records cannot hold up the recording. */
#define MAX_RECORDS (64 * KIB)

enum {
	CODE_LOAD = 0,
	UNWINDING_INFO = 4,
};

struct file_header {
	uint32_t magic, version, header_bytes;
};

struct record {
	uint32_t kind, bytes;
	uint64_t time_ns;
	union {
		struct {
			uint32_t pid, tid;
			uint64_t mapped_at, start, code_bytes, number;
			char name[MAX_NAME_BYTES];
		} load;
		struct {
			uint64_t bytes, index_bytes, mapped_bytes;
			uint8_t data[];
		} unwinding;
	};
};

#define RECORD_HEADER_BYTES offsetof(struct record, load)

/* The tables count as if they followed the code. */
static bool take_load(struct jitdump *dump, int fd, const struct record *record,
		      struct compiled *compiled)
{
	g_autofree void *data = g_malloc(dump->tables_bytes);
	bool has_tables = data && pread(fd, data, dump->tables_bytes, (off_t)dump->tables_at) ==
					  (ssize_t)dump->tables_bytes;
	uint64_t tables_at = record->load.start + ((record->load.code_bytes + 7) & ~UINT64_C(7));
	struct jit_tables *tables =
		has_tables ? compiled_add_tables(compiled, tables_at, data, dump->tables_bytes)
			   : NULL;

	dump->tables_bytes = 0;
	return compiled_add(compiled, record->load.start, record->load.code_bytes,
			    record->load.name, tables);
}

static void take_unwinding(struct jitdump *dump, const struct record *record)
{
	uint64_t bytes = record->unwinding.bytes - record->unwinding.index_bytes;

	dump->tables_at = dump->read_bytes + offsetof(struct record, unwinding.data);
	dump->tables_bytes = bytes < MIN(record->bytes, MAX_JIT_TABLE_BYTES) ? bytes : 0;
}

void jitdump_read(struct jitdump *dump, int fd, struct compiled *compiled)
{
	struct file_header header;
	struct stat status;

	if (dump->has_failed || fstat(fd, &status) != 0)
		return;
	if (!dump->read_bytes && pread(fd, &header, sizeof(header), 0) == sizeof(header)) {
		dump->has_failed = header.magic != MAGIC || header.header_bytes < sizeof(header);
		dump->read_bytes = header.header_bytes;
	}
	for (size_t i = 0; i < MAX_RECORDS && dump->read_bytes && !dump->has_failed; i++) {
		struct record record = { 0 };

		if (pread(fd, &record, sizeof(record) - 1, (off_t)dump->read_bytes) <
			    (ssize_t)RECORD_HEADER_BYTES ||
		    dump->read_bytes + record.bytes > (uint64_t)status.st_size)
			break;
		dump->has_failed = record.bytes < RECORD_HEADER_BYTES;
		if (record.kind == CODE_LOAD && record.bytes > offsetof(struct record, load.name))
			dump->has_failed = !take_load(dump, fd, &record, compiled);
		else if (record.kind == UNWINDING_INFO)
			take_unwinding(dump, &record);
		dump->read_bytes += record.bytes;
	}
}
