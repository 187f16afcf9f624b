/* The commands. Each returns the exit status, and sets *error if it has failed. */
#pragma once

#include "cli/options.h"

int run_record(struct options *options, GError **error);
int run_report(struct options *options, GError **error);
int run_diff(struct options *options, GError **error);
int run_top(struct options *options, GError **error);
int run_serve(struct options *options, GError **error);
int run_schedule(struct options *options, GError **error);
int run_check(struct options *options, GError **error);
