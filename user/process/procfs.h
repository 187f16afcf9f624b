/* What /proc says of a process now, for when the side band did not see it happen. */
#pragma once

#include "base/base.h"

/* A thread that still has the process's memory, which an ended main thread has not; or 0. */
uint32_t procfs_live_thread(uint32_t pid);

/* Or 0. */
uint32_t procfs_parent(uint32_t pid);

struct identity {
	uint32_t inner_pid; /* as the process itself sees it */
	uint32_t uid;	    /* that owns the files it makes */
	int64_t started_ns; /* early by up to a tick */
};

bool procfs_identity(uint32_t pid, struct identity *identity);

/* An O_PATH descriptor or -1. Links stay within the root, whose descriptor may be -1. */
int open_in_root(int root_fd, const char *path);

/* Likewise within a thread's root; thread 0 means our own. */
int procfs_open_under_root(uint32_t tid, const char *path);

/* Opens for reading what an O_PATH descriptor refers to, if that is a plain file with contents. */
int procfs_reopen(int path_fd);
