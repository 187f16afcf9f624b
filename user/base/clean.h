/* Makes text that others wrote safe to print. */
#pragma once

#include <glib.h>

/*
 * A copy that is valid UTF-8 with no control characters. It reads up to the first NUL, and at
 * most `max_bytes` unless that is negative. The caller frees it.
 */
char *text_clean(const char *text, gssize max_bytes);
