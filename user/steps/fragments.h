/*
 * Pairs each thread's fragment markers. An end belongs to the latest beginning, so that one missing
 * marker spoils one fragment; of nested ones the innermost is kept. The rest are counted.
 */
#pragma once

#include "steps/sink.h"

struct fragments;

struct fragments *fragments_create(struct sink *sink);
void fragments_destroy(struct fragments *fragments);

void fragments_begin(struct fragments *fragments, const struct annotation_record *begin,
		     int64_t step);
void fragments_end(struct fragments *fragments, const struct annotation_record *end);
void fragments_end_thread(struct fragments *fragments, uint32_t thread);
