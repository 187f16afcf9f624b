/*
 * The process that analyses each finished recording and writes its outputs, with no privilege. It
 * opens nothing by name: the recorder hands it the recording, and makes each output's file for it.
 */
#pragma once

#include "cli/options.h"
#include "recording/file.h"

struct reporter {
	const struct options *options;
	pid_t pid;
	int fd;
};

/* Call it while we have one thread, and nothing open that the reporter should not have. */
bool reporter_start(struct reporter *reporter, const struct options *options, GError **error);

/* Returns once all is written. `unix_ns` is for %t. For one thread at a time. */
bool reporter_report(const struct reporter *reporter, const struct recording_file *file,
		     int64_t unix_ns, GError **error);

void reporter_end(struct reporter *reporter);
