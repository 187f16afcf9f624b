/*
 * The leaf shows that a thread waits: it spins, or is in a system call that sleeps. Its callers
 * show what for, and the outermost knows best: a futex under a mutex under cudaMemcpy is a wait for
 * the device. We stop at the program's own code, since a barrier may run tasks while it waits.
 */
#include "stacks/activity.h"

struct reading {
	bool asleep;
	bool at_leaf, at_user_leaf;
	enum activity activity;
	bool naps, calls_kernel, copies;
	bool at_semaphore; /* and no caller so far has said what for */
	bool idles;	   /* it is in a pool's own code, for no reason that we know of */
	bool served;
};

static bool is_held_up(const struct reading *reading)
{
	return reading->activity != ACTIVITY_OWN || reading->asleep;
}

static void take_rule(struct reading *reading, const struct frame_rule *rule)
{
	bool holds = false;

	switch (rule->role) {
	case ROLE_WAITS:
	case ROLE_ENCLOSES:
		holds = true;
		break;
	case ROLE_MAY_WAIT:
		holds = is_held_up(reading) ||
			(reading->calls_kernel && rule->activity == ACTIVITY_LOCK);
		break;
	case ROLE_SLEEPS:
		holds = reading->asleep;
		break;
	case ROLE_SLEEPS_HERE:
		holds = reading->asleep && reading->at_leaf;
		break;
	case ROLE_OWN_LOCKS:
		if (reading->at_semaphore && reading->activity == ACTIVITY_WAITING)
			reading->activity = ACTIVITY_LOCK;
		break;
	case ROLE_EXCHANGES:
		reading->activity = reading->copies ? ACTIVITY_COMMUNICATION : ACTIVITY_WAITING;
		break;
	default:
		reading->naps |= rule->role == ROLE_NAPS;
		reading->at_semaphore |= rule->role == ROLE_SEMAPHORE;
		reading->calls_kernel |= rule->role == ROLE_SYSTEM_CALL;
		reading->copies |= rule->role == ROLE_COPIES;
		/* Else a task that ends by a jump to memset would seem to be the pool's own code.
		 */
		reading->idles |= rule->role == ROLE_IDLES && reading->at_user_leaf;
		reading->served |= rule->role == ROLE_SERVES;
	}
	reading->served |= rule->role == ROLE_MAY_WAIT;
	reading->at_semaphore &= !holds;
	if (holds)
		reading->activity = rule->activity;
}

static void take_spin(struct reading *reading, const struct site_code *code)
{
	/* A loop around a call waits only if the call does. */
	bool counts = !code->is_return || reading->naps || reading->activity == ACTIVITY_WAITING;

	if (counts && code->spin != SPIN_NONE)
		reading->activity = code->spin == SPIN_LOCKS ? ACTIVITY_LOCK : ACTIVITY_WAITING;
}

/* A wait in a header's templates has inlined helpers, too many to list, below the call that we
 * know. */
static bool ends_reading(const struct reading *reading, const struct frame *frame,
			 const struct frame_rule *rule)
{
	if (rule->role != ROLE_OWN && rule->role != ROLE_OWN_LOCKS)
		return false;
	return frame->kind != FRAME_INLINED || !(is_held_up(reading) || reading->calls_kernel);
}

/* Reads up to the first frame of the program's own, and gives the number of frames above that. */
static size_t read_leafward_frames(struct reading *reading, const struct stacks *stacks,
				   const struct runtimes *runtimes, const struct stack *stack)
{
	for (size_t i = stack->count; i--; reading->at_leaf = false) {
		struct frame *frame = stack->frames[i];
		const struct frame_rule *rule = runtimes_frame_rule(runtimes, frame);

		/* An inlined call has its caller's instructions. */
		if (frame->kind != FRAME_KERNEL &&
		    (reading->at_leaf || stack->frames[i + 1]->kind != FRAME_INLINED)) {
			struct site_code code = stacks_code_in(stacks, frame);

			/* A function that ends in a jump leaves no frame, but its call names it. */
			if (code.callee)
				take_rule(reading, runtimes_frame_rule(runtimes, code.callee));
			take_spin(reading, &code);
		}
		take_rule(reading, rule);
		if (ends_reading(reading, frame, rule))
			return i;
		reading->at_user_leaf &= frame->kind == FRAME_KERNEL;
	}
	return 0;
}

enum activity find_activity(const struct stacks *stacks, const struct runtimes *runtimes,
			    const struct stack *stack, enum thread_state state)
{
	struct reading reading = { .asleep = state == THREAD_BLOCKED,
				   .at_leaf = true,
				   .at_user_leaf = true };
	size_t callers = read_leafward_frames(&reading, stacks, runtimes, stack);

	if (reading.activity == ACTIVITY_OWN && reading.idles && !reading.served)
		reading.activity = ACTIVITY_WAITING;
	while (callers--) {
		const struct frame_rule *rule =
			runtimes_frame_rule(runtimes, stack->frames[callers]);

		if (rule->role == ROLE_ENCLOSES || rule->role == ROLE_EXCHANGES)
			take_rule(&reading, rule);
	}
	return reading.activity;
}
