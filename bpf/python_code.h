/* Gives each Python code object an id, and sends its names while the process still has them. */
#pragma once

#include "arch.h"
#include "read_user.h"
#include "walker_records.h"

/* So much of the end of a name goes into an id. */
#define TAIL_WORDS 8

/* To forget an id costs only sending its names again. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 8192);
	__type(key, __u64);
	__type(value, __u8);
} python_codes_sent __weak SEC(".maps");

/* The start of a frame or code object, read at once, since each read is a costly call. */
struct python_object {
	__u64 bytes;
	__u8 data[MAX_PYTHON_OBJECT_BYTES + sizeof(__u64)];
};

/* It lives in a map, whose contents the verifier does not track: that keeps loading quick. */
struct python_walk {
	struct python_interpreter interpreter;
	__u64 seed;
	__u64 sp;
	__u64 thread_pointer;
	__u64 next_interpreter;
	__u64 thread_state;
	__u64 frame;
	__u64 cframe;
	__u64 count;
	__u64 last_code; /* of this sample: a frame often shares it, or its file, with the last */
	__u64 last_file;
	__u64 last_file_hash;
	__u64 tail[TAIL_WORDS];
	struct python_object frame_object;
	struct python_object code_object;
	struct python_code_record code;
	struct python_gil gil;
	struct script_frame frames[MAX_SCRIPT_FRAMES]; /* V8's go here too */
};

struct python_reader {
	struct python_walk *walk;
	struct task_struct *task;
};

/* Zero if it cannot be read. */
static __always_inline __u64 peek(const struct python_reader *reader, __u64 address, bool remote)
{
	__u64 word = 0;

	read_user(&word, sizeof(word), address, reader->task, remote);
	return word;
}

/* Zeros if it cannot be read. */
static __always_inline void read_object(const struct python_reader *reader,
					struct python_object *object, __u64 address, bool remote)
{
	__u64 bytes = object->bytes;

	barrier_var(bytes);
	if (bytes > MAX_PYTHON_OBJECT_BYTES)
		bytes = MAX_PYTHON_OBJECT_BYTES;
	read_user(object->data, bytes, address, reader->task, remote);
}

static __always_inline __u64 field(const struct python_object *object, __u64 offset)
{
	return *(const __u64 *)(object->data + offset % MAX_PYTHON_OBJECT_BYTES);
}

static __always_inline __u64 mix(__u64 hash, __u64 word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 32;
}

/* Reads up to `limit` bytes from the end of a string. Only the sizes go to `text`. */
static __always_inline void read_string(const struct python_reader *reader, __u64 string,
					struct python_text *text, void *to, __u32 limit,
					bool remote)
{
	const struct python_layout *layout = &reader->walk->interpreter.layout;
	struct {
		__u64 length, hash, state;
	} head = { 0 };

	read_user(&head, sizeof(head), string + layout->object_type + OBJECT_LENGTH, reader->task,
		  remote);
	head.state >>= layout->string_kind_shift;
	__u64 bytes = head.length * STRING_CHARACTER_BYTES(head.state);
	__u64 end = string + bytes +
		    (head.state & STRING_IS_ASCII ? layout->ascii_text : layout->wide_text);

	barrier_var(bytes);
	if (bytes > limit)
		bytes = limit;
	read_user(to, bytes, end - bytes, reader->task, remote);
	text->bytes = bytes;
	text->character_bytes =
		head.state & STRING_IS_COMPACT ? STRING_CHARACTER_BYTES(head.state) : 0;
}

static __always_inline __u64 mix_string(const struct python_reader *reader, __u64 hash,
					__u64 string, bool remote)
{
	struct python_walk *walk = reader->walk;

	__builtin_memset(walk->tail, 0, sizeof(walk->tail));
	read_string(reader, string, &walk->code.name, walk->tail, sizeof(walk->tail), remote);
#pragma unroll
	for (int i = 0; i < TAIL_WORDS; i++)
		hash = mix(hash, walk->tail[i]);
	return mix(hash, string);
}

static __always_inline long send_code(const struct python_reader *reader, bool remote)
{
	const struct python_interpreter *interpreter = &reader->walk->interpreter;
	const struct python_layout *layout = &interpreter->layout;
	const struct python_object *code = &reader->walk->code_object;
	struct python_code_record *record = &reader->walk->code;

	read_string(reader, field(code, layout->code_name), &record->name, record->name.data,
		    PYTHON_TEXT_BYTES, remote);
	read_string(reader, field(code, layout->code_file), &record->file, record->file.data,
		    PYTHON_TEXT_BYTES, remote);
	__u64 table = field(code, layout->code_line_table) + layout->object_type;
	__u64 bytes = peek(reader, table + OBJECT_LENGTH, remote) * interpreter->lines;

	barrier_var(bytes);
	if (bytes > PYTHON_LINE_TABLE_BYTES)
		bytes = PYTHON_LINE_TABLE_BYTES;
	read_user(record->line_table, bytes, table + BYTES_DATA, reader->task, remote);
	record->line_table_bytes = bytes;
	record->minor_version = interpreter->minor_version;
	bytes = (offsetof(struct python_code_record, line_table) + bytes + 7) & ~7ULL;
	record->header = (struct record_header){ RECORD_PYTHON_CODE, bytes, 0 };
	void *ring = ring_for(remote);

	barrier_var(bytes);
	if (!ring || bytes > sizeof(*record))
		return -1;
	return bpf_ringbuf_output(ring, record, bytes, BPF_RB_NO_WAKEUP);
}

/*
 * Gives the code object an id, in walk->code. A freed one's address is soon another's, and so are
 * those of its strings, so the id covers their text too. It is zero for the interpreter's own
 * trampolines, whose file is their name. False if there is no code object at the address.
 */
static __always_inline bool identify_code(const struct python_reader *reader, __u64 code,
					  bool remote)
{
	struct python_walk *walk = reader->walk;
	const struct python_layout *layout = &walk->interpreter.layout;
	__u8 sent = true;

	read_object(reader, &walk->code_object, code, remote);
	if (field(&walk->code_object, layout->object_type) != walk->interpreter.code_type)
		return false;
	__u64 name = field(&walk->code_object, layout->code_name);
	__u64 file = field(&walk->code_object, layout->code_file);

	walk->last_code = code;
	walk->code.id = 0;
	if (name == file)
		return true;
	if (file != walk->last_file)
		walk->last_file_hash = mix_string(reader, walk->seed, file, remote);
	walk->last_file = file;
	walk->code.first_line = field(&walk->code_object, layout->code_first_line);
	walk->code.id = mix_string(
		reader, mix(mix(walk->last_file_hash, code), walk->code.first_line), name, remote);
	if (!bpf_map_lookup_elem(&python_codes_sent, &walk->code.id) && !send_code(reader, remote))
		bpf_map_update_elem(&python_codes_sent, &walk->code.id, &sent, BPF_ANY);
	return true;
}
