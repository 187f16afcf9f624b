#include "recorder/limits.h"

const struct extent usual_limits = {
	.threads = 1000000,
	.names = 2000000,
	.stacks = 20000000,
	.steps = 10000000,
	.windows = 10000000,
	.highest_id = 4000000000, /* they have 32 bits, and a live `serve` never reuses one */
};

static bool is_reached(int64_t limit, int64_t count, const char *what)
{
	if (count >= limit)
		warn_once("sampling ends here, as a recording holds no more than %" PRId64
			  " %s; use --every to make shorter ones",
			  limit, what);
	return count >= limit;
}

bool limits_are_reached(const struct extent *limits, const struct extent *extent)
{
	return is_reached(limits->threads, extent->threads, "threads") ||
	       is_reached(limits->names, extent->names, "names") ||
	       is_reached(limits->stacks, extent->stacks, "call paths") ||
	       is_reached(limits->steps, extent->steps, "steps") ||
	       is_reached(limits->windows, extent->windows, "windows of time") ||
	       is_reached(limits->highest_id, extent->highest_id, "ids");
}
