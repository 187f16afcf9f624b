/* Whether a critical path can be believed. */
#pragma once

#include <stddef.h>

enum path_trust {
	PATH_SOUND,
	PATH_ABSENT,  /* the recording has none */
	PATH_BROKEN,  /* it accounts for too little of the run */
	PATH_WAITING, /* it runs through waiters that spin or poll, and so misses whom they await */
	PATH_TRUST_COUNT,
};

/* A sentence, or NULL if there is no doubt, or no path. */
static inline const char *why_path_is_unsure(enum path_trust trust)
{
	if (trust == PATH_WAITING)
		return "The critical path runs through threads that spin or poll, so it misses the "
		       "work that they wait for.";
	return trust == PATH_BROKEN ? "The critical path could be followed through only a part of "
				      "the run."
				    : NULL;
}
