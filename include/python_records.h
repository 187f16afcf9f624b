/* What the BPF programs and user space share about CPython. */
#pragma once

#include "records.h"

#define MAX_PYTHON_OBJECT_BYTES 256

/* 3.14 keeps flags in a reference's low bits. */
#define PYTHON_REFERENCE_FLAGS 3ULL

/* The same in every version that we read. The first two count from an object's type. */
#define OBJECT_LENGTH 8
#define BYTES_DATA 24
#define STRING_CHARACTER_BYTES(kind) ((kind)&7)
#define STRING_IS_COMPACT (1 << 3)
#define STRING_IS_ASCII (1 << 4)

/* From 3.12, a frame with this owner or a higher one marks a call from native code. */
#define OWNED_BY_NATIVE_CODE 3

#define THREAD_INTERPRETER 16 /* in every version that we read */

/* Where an interpreter keeps what we read, in bytes from the start of each structure. */
struct python_layout {
	__u16 runtime_interpreters;
	__u16 interpreter_next;
	__u16 interpreter_threads;
	__u16 thread_next;
	__u16 thread_id;
	__u16 thread_frame;  /* or 0, if the innermost C frame has it */
	__u16 thread_cframe; /* before 3.13 */
	__u16 cframe_frame;
	__u16 cframe_previous;
	__u16 frame_previous;
	__u16 frame_code;
	__u16 frame_instruction;
	__u16 frame_entry; /* 3.11: is_entry. Later: owner */
	__u16 code_name;
	__u16 code_file;
	__u16 code_first_line;
	__u16 code_line_table;
	__u16 code_instructions;
	__u16 interpreter_collecting;
	__u16 interpreter_gil; /* of a pointer to it; from 3.12 */
	__u16 runtime_gil;     /* before that. With neither, the build is free-threaded. */
	__u16 ascii_text;
	__u16 wide_text;
	__u16 object_type; /* an object's length follows it */
	__u16 string_kind_shift;
	__u32 frame_bytes; /* these two: up to the end of the last field that is read */
	__u32 code_bytes;
};

/* The start of the GIL's structure, which is never larger than GIL_BYTES. */
struct python_gil {
	__u64 interval;
	__u64 last_holder;
	__s32 locked;
};

#define GIL_BYTES 208

struct python_interpreter {
	__u64 runtime; /* these two count from the start of the code */
	__u64 code_type;
	__u32 minor_version;
	__u32 lines;
	struct python_layout layout;
};

#define PYTHON_TEXT_BYTES 512
#define PYTHON_LINE_TABLE_BYTES 4096

/* The end of a string. */
struct python_text {
	__u32 bytes;
	__u32 character_bytes;
	__u8 data[PYTHON_TEXT_BYTES];
};

/* RECORD_PYTHON_CODE: sent once to each ring, before the first sample that has its id. */
struct python_code_record {
	struct record_header header;
	__u64 id;
	__u32 minor_version;
	__u32 first_line;
	struct python_text name;
	struct python_text file;
	__u64 line_table_bytes;
	__u8 line_table[PYTHON_LINE_TABLE_BYTES]; /* only the part in use is sent */
};
