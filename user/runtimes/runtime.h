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

/* An address in no file that we can read. */
struct generated_code {
	struct image *image;
	int64_t time_ns;
	uint64_t address;	     /* in a caller, within the call and not after it */
	const struct cursor *cursor; /* the frame's registers; NULL if only a name is wanted */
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
};

/* `state` is what create() gave, or NULL if there is no such hook. */
struct runtime {
	/* NULL leaves the runtime out of this run. */
	void *(*create)(const struct runtime_options *options);
	void (*destroy)(void *state);

	/* A process that the user named, before its first sample. */
	void (*see_process)(void *state, uint32_t pid);

	/* Each batch, once its side band has been applied and before its samples are unwound. */
	void (*see_batch)(void *state, const struct batch *batch);

	const struct table_reader *table_reader;

	/*
	 * If it knows the code, appends the frames there, leaf first, and gives the way to their
	 * caller. Otherwise NULL. The frames must hold until the next sample.
	 */
	const struct rule *(*add_frames)(void *state, const struct generated_code *code,
					 GPtrArray *frames);

	/* Puts an interpreter's frames among the native ones, or in their place. */
	enum merge_result (*merge)(void *state, const struct sample_record *sample,
				   const struct native_stack *stack);

	/* Which of its functions wait, and for what. The last rule is all zeros. */
	const struct frame_rule *frame_rules;

	/* For what frames alone cannot tell. `frames` is the finished stack, root first. */
	enum sample_class (*classify)(void *state, const struct sample_record *sample,
				      struct frame *const *frames, size_t count);
};
