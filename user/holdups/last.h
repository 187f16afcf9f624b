/* The code that only the worker who comes last runs. */
#pragma once

#include "holdups/busiest.h"
#include "holdups/kinds.h"

/* Of a function's samples, for it to be the late threads' own. */
#define OWN_CODE 0.85

/* Adds a holdup and returns it, if such code takes that share of the stretch. */
struct holdup *find_code_of_last(const struct search *search, const struct busiest *busiest,
				 double least_saving);
