#include "diagnosis/cause.h"

const struct cause_row causes[CAUSE_COUNT] = {
#define CAUSE_ROW(id, ...) [CAUSE_##id] = { __VA_ARGS__ },
#include "diagnosis/cause_rows.h"
#undef CAUSE_ROW
};

enum cause cause_of_part(enum part part)
{
	for (enum cause cause = 0; cause < CAUSE_COUNT; cause++)
		if (causes[cause].parts & 1U << part)
			return cause;
	g_error("part %d of the time has no row in cause_rows.h", part);
}

static bool leaves_open(enum cause cause, enum cause other)
{
	return cause == CAUSE_MORE_WORK_OR_SLOW_CORE &&
	       (other == CAUSE_MORE_WORK || other == CAUSE_SLOW_CORE);
}

bool causes_agree(enum cause a, enum cause b)
{
	return a == b || leaves_open(a, b) || leaves_open(b, a);
}
