/* Tells from its instructions alone whether an address is in a loop that waits. */
#pragma once

#include "machine/operation.h"

/* How far from the address a small loop may reach, either way. */
#define LOOP_REACH_BYTES 192

/* The code around an address, with zeros where the file has none. */
struct code_window {
	const struct instruction_set *set;
	/* The address is at the reach. */
	uint8_t bytes[2 * LOOP_REACH_BYTES + MAX_INSTRUCTION_BYTES];

	/* The name of the function at that distance from the address, or NULL. */
	const char *(*function_at)(void *context, int64_t distance);
	void *context;
};

enum spin {
	SPIN_NONE,
	SPIN_WAITS, /* until another thread writes something */
	SPIN_LOCKS, /* and then tries to take it for itself */
};

enum spin spin_at(const struct code_window *window);

/* The same for a return address, given that the call before it only lets time pass. */
enum spin spin_around_call(const struct code_window *window);

/* The distance from a return address to what the call before it names; 0 if that is unknown. */
int64_t distance_to_callee(const struct code_window *window);
