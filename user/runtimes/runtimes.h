/* The language runtimes of one run. Each call asks them in turn; runtime.h says what it means. */
#pragma once

#include "runtimes/runtime.h"

struct runtimes;

/* `table` ends with NULL. */
struct runtimes *runtimes_create(const struct runtime *const *table,
				 const struct runtime_options *options);
void runtimes_destroy(struct runtimes *runtimes);

/* In all that follow, NULL stands for no runtimes. */

/* A process that the user named, before its first sample. */
void runtimes_see_process(const struct runtimes *runtimes, uint32_t pid);
void runtimes_see_batch(const struct runtimes *runtimes, const struct batch *batch);
void runtimes_name_late(const struct runtimes *runtimes, rename_frame *rename, void *context);

/* In the rest, the first runtime that has an answer gives it. */

/* Unless the result is NULL, `reader` becomes the one that understands it. */
void *runtimes_open_tables(const struct runtimes *runtimes, Elf *elf,
			   const struct table_reader **reader);
const struct rule *runtimes_add_frames(const struct runtimes *runtimes,
				       const struct generated_code *code, GPtrArray *frames);
const char *runtimes_name_thread(const struct runtimes *runtimes,
				 const struct sample_record *sample);
enum merge_result runtimes_merge(const struct runtimes *runtimes,
				 const struct sample_record *sample,
				 const struct native_stack *stack);

/* Never NULL. The answer is kept in the frame. */
const struct frame_rule *runtimes_frame_rule(const struct runtimes *runtimes, struct frame *frame);
enum sample_class runtimes_classify(const struct runtimes *runtimes,
				    const struct sample_record *sample, struct frame *const *frames,
				    size_t count);
