/* Text that others wrote, made fit to show; and numbers as people read and type them. */
#pragma once

#include "base/base.h"
#include "base/clean.h"

/* A copy of at most `columns` characters whose brackets stay balanced. The caller frees it. */
char *text_shorten(const char *name, int columns);

/* Whether the file is named like `libfoo.so` or `libfoo.so.1`. */
bool path_is_library(const char *path);

/* Returned by value, so that `duration_text(ns).s` can be an argument to printf. */
struct short_text {
	char s[32];
};

struct short_text duration_text(double ns);   /* "8.1 ms" */
struct short_text percent_text(double share); /* "37%", "0.4%" */
struct short_text bytes_text(double bytes);   /* "4.0 MB" */

/* Reads `10`, `2.5s`, `500ms`, `5m` and the like. False unless it is a time above zero. */
bool parse_duration(const char *text, int64_t *ns);

/* "at 99 Hz", or with an event that is not "", "every 101 page-faults". The caller frees it. */
char *rate_text(int64_t frequency_hz, const char *event, int64_t event_period);

/* Whether the last part of a path matches one of some shell patterns, with spaces between them. */
bool name_matches(const char *path, const char *patterns);
