/* Puts the finished summaries into words. */
#pragma once

#include "summary/analysis.h"

void write_verdict(const struct analysis *analysis);
void make_suggestions(struct diagnosis *diagnosis);
