/* Lets a recording in an older format be read as one in today's. Only this folder uses it. */
#pragma once

#include "base/base.h"

/* What a query must name after FROM to get that table of today. The caller frees it. */
char *upgraded_table(int64_t format, const char *table);
