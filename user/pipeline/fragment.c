#include "pipeline/fragment.h"

#include <glib.h>

char *fragment_label(const char *name, int32_t stage, int32_t microbatch)
{
	return g_strdup_printf("%s:%d:%d", name, stage, microbatch);
}
