/*
 * A walker is the part of a language runtime that runs in BPF. It reads what would not last until
 * the sample is unwound. user/runtimes/finder.c tells BPF which one a process needs.
 */
#pragma once

#include "python_records.h"

enum walker_kind {
	WALKER_PYTHON = 1,
	WALKER_V8,
	WALKER_GO,
	WALKER_BY_PID, /* several programs have the key's sizes, so look again with the PID */
};

/*
 * A program with the runtime built in is known by its sizes, so each process that runs it is
 * walked from its first instruction. One that loads it as a library is known by its PID.
 */
struct walker_key {
	__u64 code_bytes; /* these two count from the start of the program's code */
	__u64 data_end;
	__u64 pid;
};

struct v8_walker {
	__u64 function_shared; /* the offset of a function's SharedFunctionInfo */
};

struct go_walker {
	__s64 g_from_thread_pointer;
	__u64 m_curg; /* the offset of a thread's goroutine */
};

struct walker {
	__u64 kind;
	__u64 code_start; /* of the library; 0 in a program, where the kernel knows it */
	union {
		struct python_interpreter python;
		struct v8_walker v8;
		struct go_walker go;
	};
};
