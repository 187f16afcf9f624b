/*
 * Holds the descriptors that keep probes in the target, and closes them without making the caller
 * wait: each close blocks for tens of milliseconds.
 *
 * BPF cannot take a probe out, and a hit costs the target even when the program does nothing. So
 * a guard, a process that shares our descriptors, closes those of a group that is over budget if we
 * do not: when we are stopped, or busy with a large file.
 */
#pragma once

#include "base/base.h"
#include "probe_records.h"

struct links;
struct link;

struct links *links_create(void);

/* Waits until all that was closed is gone. No link may still be open. */
void links_destroy(struct links *links);

/* Takes over the descriptor. NULL, with the descriptor closed, if there are too many. */
struct link *links_add(struct links *links, int fd, const struct probe_group *group);
void link_set_group(struct link *link, const struct probe_group *group);
void links_close(struct links *links, struct link *link);

/* For one that was never added. */
void links_close_fd(struct links *links, int fd);

bool links_are_closing(const struct links *links);
