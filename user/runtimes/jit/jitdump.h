/* perf's jitdump format. Its writer maps the file as code, which is how we hear of it. */
#pragma once

#include "runtimes/jit/compiled.h"

#define JITDUMP_FILES "jit-[0-9]*.dump"

/* All zeros at first. */
struct jitdump {
	uint64_t read_bytes;
	uint64_t tables_at, tables_bytes; /* in the file: those for the next function */
	bool has_failed;
};

/* Adds the functions of the whole records that are new. */
void jitdump_read(struct jitdump *dump, int fd, struct compiled *compiled);
