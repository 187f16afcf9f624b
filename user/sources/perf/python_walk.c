#include "sources/perf/python_walk.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define MAX_THREADS 4096

/* A thread's id is the address of its block, which the C library puts right above its stack. */
#define MAX_STACK_BYTES (64 * MIB)

/* An id covers only addresses, which other code may have by then. */
#define ID_LIFE_NS (2 * NS_PER_S)

/* Frames lie side by side, so one read gives many. */
#define BLOCK_BYTES 2048

struct python_process {
	int fd;
	uint32_t pid;
	struct python_interpreter interpreter;
	GHashTable *sent; /* a set of ids */
	int64_t ids_since_ns;
};

struct frame_walk {
	struct python_process *process;
	const struct python_layout *layout;
	uint64_t sp, cframe;
	GArray *frames; /* with the code's address in place of its id */
	uint64_t block_at;
	uint8_t block[BLOCK_BYTES + MAX_PYTHON_OBJECT_BYTES];
};

struct python_process *python_process_open(uint32_t pid, const struct walker *walker)
{
	g_autofree char *path = g_strdup_printf("/proc/%u/mem", pid);
	struct python_process process = { .fd = open(path, O_RDONLY | O_CLOEXEC),
					  .pid = pid,
					  .interpreter = walker->python };

	if (process.fd < 0)
		return NULL;
	process.interpreter.runtime += walker->code_start;
	process.interpreter.code_type += walker->code_start;
	process.sent = g_hash_table_new(NULL, NULL);
	return g_memdup2(&process, sizeof(process));
}

void python_process_close(struct python_process *process)
{
	close(process->fd);
	g_hash_table_unref(process->sent);
	g_free(process);
}

/* What cannot be read is zeros. */
static void fetch(const struct python_process *process, uint64_t address, void *to, size_t bytes)
{
	ssize_t got = pread(process->fd, to, bytes, (off_t)address);

	memset((char *)to + MAX(got, 0), 0, bytes - MAX(got, 0));
}

static uint64_t peek(const struct python_process *process, uint64_t address)
{
	uint64_t word;

	fetch(process, address, &word, sizeof(word));
	return word;
}

static uint64_t field(const uint8_t *object, size_t offset)
{
	uint64_t word;

	memcpy(&word, object + offset, sizeof(word));
	return word;
}

/* The main thread's block is not on its stack, and its state is the oldest. */
static uint64_t find_thread_state(const struct python_process *process, uint64_t sp, bool is_main)
{
	const struct python_layout *layout = &process->interpreter.layout;
	uint64_t interpreter =
		peek(process, process->interpreter.runtime + layout->runtime_interpreters);
	uint64_t state = peek(process, interpreter + layout->interpreter_threads);
	uint64_t nearest = 0, least = MAX_STACK_BYTES, oldest = 0;

	for (int i = 0; state && i < MAX_THREADS;
	     i++, state = peek(process, state + layout->thread_next)) {
		uint64_t above = peek(process, state + layout->thread_id) - sp;

		nearest = above < least ? state : nearest;
		least = MIN(above, least);
		oldest = state;
	}
	return nearest ?: is_main ? oldest : 0;
}

static void mark_entry(struct frame_walk *walk, uint64_t address)
{
	struct script_frame *last =
		walk->frames->len
			? &g_array_index(walk->frames, struct script_frame, walk->frames->len - 1)
			: NULL;

	if (last && !last->entry_height)
		last->entry_height = address > walk->sp ? MIN(address - walk->sp, UINT32_MAX) : 1;
}

/* Gives the frame before. */
static uint64_t take_frame(struct frame_walk *walk, uint64_t address)
{
	const struct python_layout *layout = walk->layout;
	uint32_t version = walk->process->interpreter.minor_version;

	if (address - walk->block_at >= BLOCK_BYTES) {
		walk->block_at = address - address % BLOCK_BYTES;
		fetch(walk->process, walk->block_at, walk->block, sizeof(walk->block));
	}
	const uint8_t *frame = walk->block + (address - walk->block_at);
	uint64_t code = field(frame, layout->frame_code) & ~PYTHON_REFERENCE_FLAGS;
	uint64_t instruction = field(frame, layout->frame_instruction);
	struct script_frame found = {
		.code_id = code,
		.instruction = layout->code_instructions
				       ? (instruction - code - layout->code_instructions) / 2
				       : instruction,
	};

	if (version >= 12 && frame[layout->frame_entry] >= OWNED_BY_NATIVE_CODE) {
		mark_entry(walk, address);
		return field(frame, layout->frame_previous);
	}
	g_array_append_val(walk->frames, found);
	if (version == 10 || (version == 11 && frame[layout->frame_entry])) {
		mark_entry(walk, walk->cframe);
		walk->cframe = peek(walk->process, walk->cframe + layout->cframe_previous);
	}
	return field(frame, layout->frame_previous);
}

static void read_text(const struct python_process *process, uint64_t string,
		      struct python_text *text)
{
	const struct python_layout *layout = &process->interpreter.layout;
	struct {
		uint64_t length, hash, state;
	} head;

	fetch(process, string + layout->object_type + OBJECT_LENGTH, &head, sizeof(head));
	head.state >>= layout->string_kind_shift;
	uint64_t bytes = head.length * STRING_CHARACTER_BYTES(head.state);
	uint64_t end = string + bytes +
		       (head.state & STRING_IS_ASCII ? layout->ascii_text : layout->wide_text);

	text->bytes = MIN(bytes, sizeof(text->data));
	text->character_bytes =
		head.state & STRING_IS_COMPACT ? STRING_CHARACTER_BYTES(head.state) : 0;
	fetch(process, end - text->bytes, text->data, text->bytes);
}

static void send_code(const struct python_process *process, const uint8_t *code, uint64_t id,
		      GByteArray *out)
{
	const struct python_layout *layout = &process->interpreter.layout;
	uint64_t table = field(code, layout->code_line_table) + layout->object_type;
	struct python_code_record record = {
		.header.kind = RECORD_PYTHON_CODE,
		.id = id,
		.minor_version = process->interpreter.minor_version,
		.first_line = field(code, layout->code_first_line),
		.line_table_bytes =
			process->interpreter.lines ? peek(process, table + OBJECT_LENGTH) : 0,
	};

	record.line_table_bytes = MIN(record.line_table_bytes, sizeof(record.line_table));
	record.header.size_bytes =
		(offsetof(typeof(record), line_table) + record.line_table_bytes + 7) & ~7U;
	read_text(process, field(code, layout->code_name), &record.name);
	read_text(process, field(code, layout->code_file), &record.file);
	fetch(process, table + BYTES_DATA, record.line_table, record.line_table_bytes);
	g_byte_array_append(out, (const guint8 *)&record, record.header.size_bytes);
}

/* False if there is no code object at the address. The interpreter's own trampolines get 0. */
static bool identify(struct python_process *process, __u64 *id, GByteArray *out)
{
	const struct python_layout *layout = &process->interpreter.layout;
	uint8_t code[MAX_PYTHON_OBJECT_BYTES];

	fetch(process, *id, code, sizeof(code));
	const uint64_t parts[] = { field(code, layout->code_name), field(code, layout->code_file),
				   process->pid, process->ids_since_ns };

	if (field(code, layout->object_type) != process->interpreter.code_type)
		return false;
	for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
		*id = ((*id ^ *id >> 32) + parts[i]) * UINT64_C(0x9e3779b97f4a7c15);
	*id = parts[0] == parts[1] ? 0 : *id;
	if (*id && g_hash_table_add(process->sent, GSIZE_TO_POINTER(*id)))
		send_code(process, code, *id, out);
	return true;
}

static uint32_t state_flags(const struct python_process *process, uint64_t state)
{
	const struct python_layout *layout = &process->interpreter.layout;
	uint64_t interpreter = peek(process, state + THREAD_INTERPRETER);
	uint32_t collects = (uint32_t)peek(process, interpreter + layout->interpreter_collecting)
				    ? SAMPLE_COLLECTS
				    : 0;
	struct python_gil gil;

	if (!layout->interpreter_gil && !layout->runtime_gil)
		return collects;
	fetch(process,
	      layout->interpreter_gil ? peek(process, interpreter + layout->interpreter_gil)
				      : process->interpreter.runtime + layout->runtime_gil,
	      &gil, sizeof(gil));
	return gil.locked && gil.last_holder == state ? SAMPLE_HOLDS_GIL | collects : 0;
}

void python_process_walk(struct python_process *process, struct sample_record *sample,
			 GArray *frames, GByteArray *out)
{
	const struct python_layout *layout = &process->interpreter.layout;
	struct frame_walk walk = { .process = process,
				   .layout = layout,
				   .sp = sample->registers[REGISTER_SP],
				   .frames = frames };
	uint64_t state = find_thread_state(process, walk.sp, sample->who.pid == sample->who.tid);

	if (!state)
		return;
	walk.cframe = peek(process, state + layout->thread_cframe);
	uint64_t frame = peek(process, layout->thread_frame ? state + layout->thread_frame
							    : walk.cframe + layout->cframe_frame);

	/* The frames first, since the thread runs on meanwhile. */
	for (int i = 0;
	     frame >= BLOCK_BYTES && frames->len < MAX_SCRIPT_FRAMES && i < 3 * MAX_SCRIPT_FRAMES;
	     i++)
		frame = take_frame(&walk, frame);
	sample->flags |= state_flags(process, state);
	sample->script_cut = frame != 0;
	if ((int64_t)sample->header.time_ns > process->ids_since_ns + ID_LIFE_NS) {
		process->ids_since_ns = (int64_t)sample->header.time_ns;
		g_hash_table_remove_all(process->sent);
	}
	for (guint i = frames->len; i--;) {
		struct script_frame *found = &g_array_index(frames, struct script_frame, i);

		if (!identify(process, &found->code_id,
			      out)) { /* it has returned, and its callees too */
			g_array_remove_range(frames, 0, i + 1);
			break;
		}
		if (!found->code_id)
			g_array_remove_index(frames, i);
	}
}
