/* The records that are no samples. Rings give them in no order, so they wait here to be sorted. */
#pragma once

#include "recorder/stages.h"

struct events;

/* `stages` must outlive the result. */
struct events *events_create(struct stages *stages);
void events_destroy(struct events *events);

/* Acts on what cannot wait, and keeps a copy. Ignores a kind of record that has no row. */
void events_add(struct events *events, const struct record_header *record);

/* Passes on those stamped up to `until_ns`, oldest first. */
void events_release(struct events *events, int64_t until_ns);
