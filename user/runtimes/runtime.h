/*
 * A language runtime: what we must know of a language to unwind, name and judge its samples. Each
 * has a folder here, and a row in engine/runtime_table.c. It fills in only the hooks that it needs.
 * All run on the recording thread, and only ever read the target.
 */
#pragma once

#include <libelf.h>

#include "base/frame.h"
#include "process/processes.h"
#include "runtimes/frame_rule.h"
#include "sources/batch.h"
#include "unwind/cursor.h"
#include "walker_records.h"

struct capture;

/* What it points to outlives the runtimes. */
struct runtime_options {
	struct processes *processes;
	const struct capture *capture; /* or NULL, if the samples are made up */
	bool lines;		       /* keep the lines of one function apart */
};

/* For a compiler that leaves tables of its own in an ELF file. Addresses are the file's. */
struct table_reader {
	/* NULL if the file has none. `elf` outlives the result. */
	void *(*open)(Elf *elf);
	void (*close)(void *tables);

	/* The name of the function that holds the address, or NULL. Sets its `start`. */
	const char *(*function_at)(const void *tables, uint64_t address, uint64_t *start);

	/* False leaves the address to the file's CFI. */
	bool (*rule_at)(const void *tables, uint64_t address, struct rule *rule);
};

/* An address in no file that we can read, or one that its file's tables do not describe. */
struct generated_code {
	struct image *image;
	int64_t time_ns;
	uint64_t address;	     /* in a caller, within the call and not after it */
	const struct cursor *cursor; /* the frame's registers; NULL if only a name is wanted */
	struct frame *in_file;	     /* its function, if it is in a file; else NULL */
	bool is_anonymous;	     /* it is in memory that has no file at all */
};

/* A sample's frames as the unwinder found them. */
struct native_stack {
	GPtrArray *frames;   /* of struct frame, leaf first */
	const uint64_t *sps; /* the stack pointer in each; zero in the kernel's */
};

enum merge_result {
	MERGE_NONE, /* the sample is not this runtime's, and its frames are as they were */
	MERGE_WHOLE,
	MERGE_CUT, /* the interpreter's frames did not reach their root */
};

/* What a runtime can tell of a sample. */
enum sample_class {
	CLASS_UNKNOWN,
	CLASS_WAITING, /* for other workers, busy or not */
	CLASS_GC,
	CLASS_AWAITS_GIL,
	CLASS_HOLDS_GIL,
	CLASS_HELPER,	 /* its thread is the runtime's own, such as a compiler, and no worker */
	CLASS_GC_HELPER, /* likewise, and the collector's */
};

/* A program or a library that may have a runtime in it. */
struct runtime_file {
	const char *path;
	uint32_t id; /* see mapped_file_id() */
	int fd;
	Elf *elf;
	uint64_t code_start; /* by the file's own addresses */
};

/* Gives a frame that has been recorded the name of another. */
typedef void rename_frame(void *context, const struct frame *frame, const struct frame *as);

/* `state` is what create() gave, or NULL if there is no such hook. */
struct runtime {
	/* NULL leaves the runtime out of this run. */
	void *(*create)(const struct runtime_options *options);
	void (*destroy)(void *state);

	/*
	 * If the runtime is in the file, fills in what BPF needs to walk it. Every program is asked
	 * about, and the libraries whose names match a pattern. finder.h gives the answer back.
	 */
	bool (*find_walker)(void *state, const struct runtime_file *file, struct walker *walker);
	const char *libraries;

	/* Each batch, once its side band has been applied and before its samples are unwound. */
	void (*see_batch)(void *state, const struct batch *batch);

	const struct table_reader *table_reader;

	/*
	 * If it knows the code, appends the frames there, leaf first, and gives the way to their
	 * caller. Otherwise NULL. The frames must hold until the next sample.
	 */
	const struct rule *(*add_frames)(void *state, const struct generated_code *code,
					 GPtrArray *frames);

	/* Before each commit: for the frames with `may_get_name` whose names have come since. */
	void (*name_late)(void *state, rename_frame *rename, void *context);

	/* The language's own name for a sample's thread, or NULL. It holds until the next call. */
	const char *(*name_thread)(void *state, const struct sample_record *sample);

	/* Puts an interpreter's frames among the native ones, or in their place. */
	enum merge_result (*merge)(void *state, const struct sample_record *sample,
				   const struct native_stack *stack);

	/* Which of its functions wait, and for what. The last rule is all zeros. */
	const struct frame_rule *frame_rules;

	/* For what frames alone cannot tell. `frames` is the finished stack, root first. */
	enum sample_class (*classify)(void *state, const struct sample_record *sample,
				      struct frame *const *frames, size_t count);
};
