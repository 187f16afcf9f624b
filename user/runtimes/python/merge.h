/* Puts a sample's Python frames among its native ones, in place of the interpreter's own. */
#pragma once

#include "runtimes/python/codes.h"

/*
 * `frames` is leaf first, before and after. `sps` has the stack pointer of each, and
 * zero for the kernel's. False if the Python frames did not reach their root.
 */
bool python_merge(struct python_codes *codes, const struct sample_record *sample, GPtrArray *frames,
		  const uint64_t *sps);
