/* Gives up what we no longer need; docs/privilege.md says why each is kept. For a lone thread. */
#pragma once

#include <sys/types.h>

#include "base/base.h"

#define REPORTER_NAME "cprof-report"

/* Whether we are root, or have any capability. */
bool privilege_is_held(void);

/* Once the source is open. */
void privilege_keep_for_recording(bool with_bpf, bool with_probes);

/*
 * Becomes the user who called sudo, with no capability. But if that user could not read one of
 * `inputs` or replace one of `outputs`, it warns and keeps what that takes. Both end with NULL.
 */
void privilege_drop(const char *const *inputs, const char *const *outputs);

/*
 * Like fork(), but the child is named REPORTER_NAME, has no privilege, and gets that signal when we
 * end.
 */
pid_t privilege_fork(int parent_death_signal, GError **error);
