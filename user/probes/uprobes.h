/* Puts uprobes into one file of one process, and takes them out without waiting. */
#pragma once

#include "sources/bpf/programs.h"

struct uprobe {
	uint64_t offset;	   /* in the file */
	uint64_t semaphore_offset; /* of a USDT probe, or 0 */
	uint64_t cookie;
};

struct uprobes;

struct uprobes *uprobes_create(struct programs *programs);

/* Waits until all that was detached is gone. */
void uprobes_destroy(struct uprobes *uprobes);

/* Appends the descriptors that keep the probes alive to `links`. Returns 0, or an errno. */
int uprobes_attach(struct uprobes *uprobes, uint32_t pid, int file_fd, const struct uprobe *probes,
		   size_t count, GArray *links);

/* Empties `links`. Closing one blocks for tens of ms, so other threads do that, side by side. */
void uprobes_detach(struct uprobes *uprobes, GArray *links);
bool uprobes_are_detaching(const struct uprobes *uprobes);

/* Voids the steps under way: they began without probes that are there now. */
void uprobes_void_steps(struct uprobes *uprobes);

/* BPF pauses all probes when a CPU is over budget. This says when each can afford a new burst. */
int64_t uprobes_affordable_at_ns(const struct uprobes *uprobes);
void uprobes_lengthen_bursts(struct uprobes *uprobes);
void uprobes_resume(struct uprobes *uprobes, bool forgive_debt);
