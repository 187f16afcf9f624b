/* Says what a thread was doing, from the frames of its stack and the instructions in them. */
#pragma once

#include "stacks/stacks.h"

/* `stack` is the last result of `stacks`. */
enum activity find_activity(const struct stacks *stacks, const struct runtimes *runtimes,
			    const struct stack *stack, enum thread_state state);
