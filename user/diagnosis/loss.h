/* The ways in which a worker's time is lost. A new one is a row here. */
#pragma once

/* The constant without LOSS_, the name in JSON and metrics, and words to follow "30% went to". */
#define EACH_LOSS(ROW)                                                                             \
	ROW(WAITING, "waiting", "waiting for other workers")                                       \
	ROW(COMMUNICATION, "communication", "communication")                                       \
	ROW(SERIAL, "serial", "waiting for serial sections")                                       \
	ROW(LOCK, "lock", "waiting for locks")                                                     \
	ROW(INPUT, "input", "waiting for input")                                                   \
	ROW(BLOCKED, "blocked", "sleep or I/O")                                                    \
	ROW(PREEMPTED, "preempted", "waiting for a CPU")                                           \
	ROW(THROTTLED, "throttled", "the CPU quota")                                               \
	ROW(INTERRUPTS, "interrupts", "interrupts")                                                \
	ROW(STEAL, "steal", "the hypervisor")                                                      \
	ROW(GC, "gc", "garbage collection")                                                        \
	ROW(GIL, "gil", "waiting for the interpreter's lock")                                      \
	ROW(ACCELERATOR, "accelerator", "waiting for an accelerator")

#define LOSS_CONSTANT(id, ...) LOSS_##id,

enum loss {
	EACH_LOSS(LOSS_CONSTANT) LOSS_COUNT
};

/* Of the workers' time. A smaller loss is not worth a row of its own. */
#define MIN_SHOWN_LOSS 0.01

struct loss_row {
	const char *name;
	const char *phrase;
};

extern const struct loss_row losses[LOSS_COUNT];

/* Fills `order` with every loss, the one with the largest of these shares first. */
void order_losses(const double *lost, enum loss *order);
