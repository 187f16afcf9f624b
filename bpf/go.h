/* Go runs C code and its own runtime on the system's stack, while the goroutine's lies elsewhere.
 */
#pragma once

#include "arch.h"
#include "read_user.h"
#include "walker_records.h"

/* The start of Go's `g`. */
struct goroutine {
	__u64 stack_low, stack_high;
	__u64 unused[4];
	__u64 m;
	__u64 saved_sp;
	__u64 saved_others[4];
	__u64 saved_fp[2]; /* the first from Go 1.25; before, that one is zero on x86-64 */
};

/* False if the thread has no goroutine. Else `at_work` says whether that is its current `g`. */
static __always_inline bool read_goroutine(struct goroutine *goroutine, bool *at_work,
					   const struct go_walker *walker, struct task_struct *task,
					   bool remote)
{
	__u64 g = 0, word = 0;

	read_user(&g, sizeof(g), thread_pointer(task) + walker->g_from_thread_pointer, task,
		  remote);
	read_user(&word, sizeof(word), g + offsetof(struct goroutine, m), task, remote);
	read_user(&word, sizeof(word), word + walker->m_curg, task, remote);
	*at_work = word == g;
	return !read_user(goroutine, sizeof(*goroutine), word, task, remote);
}
