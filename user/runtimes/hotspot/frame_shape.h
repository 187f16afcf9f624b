/* The way to the caller from the JVM's compiled code, which keeps no frame pointer. */
#pragma once

#include "runtimes/hotspot/blobs.h"
#include "unwind/rule.h"

/* `after_call` says that the address is known to be in the body, where the frame is complete. */
void blob_rule(struct memory *memory, const struct blob *blob, uint64_t address, bool after_call,
	       struct rule *rule);
