/* What is to be profiled, checked against this machine. */
#pragma once

#include "base/base.h"
#include "records.h"

struct target {
	enum target_kind kind;
	bool follow_children;
	bool is_new;	  /* our own child, which has none yet */
	GArray *pids;	  /* of uint32_t, for TARGET_PIDS */
	GArray *pidfds;	  /* of int: the processes that have not yet ended */
	bool has_folders; /* in their place */
	char *cgroup_path;
	uint64_t cgroup_id;
	int cgroup_controller; /* see struct settings */
};

/* A target of everything, until one of the next two narrows it. */
struct target *target_create(bool follow_children);
void target_destroy(struct target *target);

bool target_add_pid(struct target *target, uint32_t pid, GError **error);

/* `path` is a folder of a cgroup file system, or a path as /proc/PID/cgroup gives it. */
bool target_set_cgroup(struct target *target, const char *path, GError **error);

/* True once every named process has ended, or the cgroup is gone. */
bool target_has_ended(struct target *target);

/* A descriptor that becomes readable when it is worth asking again, or -1. */
int target_end_fd(const struct target *target);
