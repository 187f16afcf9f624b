/*
 * An address is judged by the shortest way round from it and back, so that work which merely has a
 * waiting loop within it stays work. That loop waits if it pauses, or if it polls: it stores
 * nothing, and no register carries a value from one turn to the next, so that only another
 * thread's store can end it. A sum, a counter, a search and a pointer chase all carry one.
 */
#include "machine/spin_loop.h"

#define HERE LOOP_REACH_BYTES
#define PLACES (LOOP_REACH_BYTES + LOOP_REACH_BYTES)

/* A pause takes as long as this many other instructions, or longer. */
#define MAX_LOOP_OPERATIONS 24

/* What it waits for, and whether to give up. */
#define MAX_POLL_BRANCHES 2

/* Enough turns for a value that is not carried to have been overwritten. */
#define SETTLING_TURNS 3

#define RESULT_REGISTER 1U

struct search {
	const struct code_window *window;
	bool after_wait; /* the call that returns to the address only lets time pass */
	bool is_decoded[PLACES], is_named[PLACES];
	struct operation operations[PLACES];
};

struct loop {
	int count;
	int places[2 * MAX_LOOP_OPERATIONS];
};

/* What one turn does. */
struct turn {
	bool pauses, works, loads;
	bool carries;	    /* it uses a value that differs from turn to turn of itself */
	bool moves_on;	    /* such a value is an address */
	bool swaps, claims; /* a swap claims if what it stores does not follow from a load */
	bool retries;	    /* a swap expects what was loaded, as a lock-free update does */
	bool tests_else;    /* a branch goes by something that the turn did not load */
	bool tests_load;
	int branches;
	int jumps; /* that it takes */
};

static struct operation *operation_at(struct search *search, int place)
{
	if (!search->is_decoded[place])
		search->operations[place] =
			search->window->set->decode(search->window->bytes + place);
	search->is_decoded[place] = true;
	return &search->operations[place];
}

/* Some calls stand for one instruction. GCC makes one of each atomic operation on arm64. */
static void name_call(struct search *search, int place)
{
	struct operation *call = &search->operations[place];
	const struct code_window *window = search->window;
	bool waits = search->after_wait && place + call->size_bytes == HERE;

	if (call->kind != OPERATION_CALL || search->is_named[place])
		return;
	search->is_named[place] = true;
	call->writes = RESULT_REGISTER;
	const char *name =
		call->distance && !waits
			? window->function_at(window->context, place - HERE + call->distance)
			: NULL;

	if (waits || (name && g_str_has_prefix(name, "sched_yield"))) {
		call->kind = OPERATION_PAUSE;
	} else if (name && (g_str_has_prefix(name, "__aarch64_swp") ||
			    g_str_has_prefix(name, "__aarch64_cas"))) {
		call->kind = OPERATION_SWAP;
		call->stores = g_str_has_prefix(name, "__aarch64_swp") ? 1 : 2;
		call->loads = true;
	}
}

/* Fills `next` with the places to which the flow may go on, and gives their number. */
static int successors(struct search *search, int place, int64_t next[2])
{
	const struct operation *operation = operation_at(search, place);
	int count = 0;

	if (operation->kind == OPERATION_BRANCH || operation->kind == OPERATION_JUMP)
		next[count++] = place + operation->distance;
	if (operation->kind != OPERATION_STOP && operation->kind != OPERATION_JUMP)
		next[count++] = place + operation->size_bytes;
	return count;
}

/* Appends the shortest way from one place up to another, by a breadth-first search. */
static bool add_way(struct search *search, int from, int to, struct loop *loop)
{
	int16_t queue[PLACES], before[PLACES];
	uint8_t length[PLACES] = { 0 };
	int queued = 1;

	queue[0] = (int16_t)from;
	length[from] = 1;
	for (int i = 0; i < queued; i++) {
		int place = queue[i];
		int64_t next[2];

		for (int n = successors(search, place, next); n--;) {
			if (next[n] == to) {
				loop->count += length[place];
				for (int at = loop->count; place != from; place = before[place])
					loop->places[--at] = place;
				loop->places[loop->count - length[queue[i]]] = from;
				return true;
			}
			if (next[n] < 0 || next[n] >= PLACES || length[next[n]] ||
			    length[place] == MAX_LOOP_OPERATIONS)
				continue;
			length[next[n]] = length[place] + 1;
			before[next[n]] = (int16_t)place;
			queue[queued++] = (int16_t)next[n];
		}
	}
	return false;
}

static uint32_t assign(uint32_t registers, uint32_t written, bool value)
{
	return value ? registers | written : registers & ~written;
}

/* Sets of registers. */
struct values {
	uint32_t changing, loaded;
	uint32_t status; /* of a store exclusive, whose failure only repeats the attempt */
	bool flags_loaded;
};

static void note_use(const struct operation *op, const struct values *values, struct turn *turn)
{
	bool changes = op->reads & values->changing, uses_load = op->reads & values->loaded;
	bool stores_constant = !(op->stores & (values->changing | values->loaded));

	turn->carries |= changes;
	turn->moves_on |= changes && op->loads;
	turn->works |= op->kind == OPERATION_PREPARE && !stores_constant;
	turn->claims |= op->kind == OPERATION_SWAP && !changes && stores_constant;
	turn->retries |= op->kind == OPERATION_SWAP && uses_load;
	if (op->kind != OPERATION_BRANCH || op->reads & values->status)
		return;
	*((op->reads ? uses_load : values->flags_loaded) ? &turn->tests_load : &turn->tests_else) =
		true;
}

static void follow_values(const struct search *search, const struct loop *loop, struct turn *turn)
{
	struct values values = { 0 };

	for (int i = 0; i < loop->count; i++)
		values.changing |= search->operations[loop->places[i]].writes;
	for (int i = 0; i < (SETTLING_TURNS + 1) * loop->count; i++) {
		const struct operation *op = &search->operations[loop->places[i % loop->count]];
		/* Only a pause that is a call writes anything, and its result may differ. */
		bool changes = op->reads & values.changing || op->kind == OPERATION_PAUSE;
		bool is_loaded = op->loads || op->reads & values.loaded;

		if (i >= SETTLING_TURNS * loop->count)
			note_use(op, &values, turn);
		values.changing = assign(values.changing, op->writes, changes);
		values.loaded = assign(values.loaded, op->writes, is_loaded);
		values.status =
			assign(values.status, op->writes, op->kind == OPERATION_SWAP && !op->loads);
		if (op->kind != OPERATION_BRANCH && (op->reads || op->loads))
			values.flags_loaded = is_loaded;
	}
}

static struct turn study(struct search *search, const struct loop *loop)
{
	struct turn turn = { 0 };

	for (int i = 0; i < loop->count; i++) {
		enum operation_kind kind = search->operations[loop->places[i]].kind;

		/* A call that sleeps is told for how long on the stack. */
		turn.works |= kind == OPERATION_WORK ||
			      (kind == OPERATION_PREPARE && !search->after_wait);
	}
	for (int i = 0; i < loop->count; i++) {
		const struct operation *operation = &search->operations[loop->places[i]];

		if (!turn.works)
			name_call(search, loop->places[i]);
		turn.works |= operation->kind == OPERATION_CALL;
		turn.pauses |= operation->kind == OPERATION_PAUSE;
		turn.swaps |= operation->kind == OPERATION_SWAP;
		turn.branches += operation->kind == OPERATION_BRANCH;
		turn.loads |= operation->loads;
		turn.jumps += loop->places[(i + 1) % loop->count] !=
			      loop->places[i] + operation->size_bytes;
	}
	if (!turn.works)
		follow_values(search, loop, &turn);
	return turn;
}

/* It reloads the same addresses and tests them, and at most counts its turns. */
static bool watches(const struct turn *turn)
{
	return !turn->works && turn->loads && turn->branches && !turn->moves_on &&
	       turn->swaps == turn->claims;
}

/*
 * Useful code has ways round that change nothing too, which it can never take: past every case of
 * a switch, or round a loop of no turns. Those jump about, or test much, or test a loop's bound.
 */
static bool polls(const struct turn *turn)
{
	return watches(turn) && !turn->carries && !turn->retries && turn->tests_load &&
	       !turn->tests_else && turn->jumps == 1 && turn->branches <= MAX_POLL_BRANCHES;
}

/* Whether a longer way round, still with no work, passes a swap that claims, or else a pause. */
static bool has_way_through(struct search *search, enum operation_kind kind)
{
	for (int place = 0; place < PLACES; place++) {
		struct loop loop = { 0 };

		if (!search->is_decoded[place] || place == HERE)
			continue;
		name_call(search, place);
		if (search->operations[place].kind != kind ||
		    !add_way(search, HERE, place, &loop) || !add_way(search, place, HERE, &loop))
			continue;
		struct turn turn = study(search, &loop);

		if (watches(&turn) && (kind != OPERATION_SWAP || turn.claims))
			return true;
	}
	return false;
}

/* A spin lock, unlike a barrier, ends its wait with a swap, and waits again if that fails. */
static enum spin kind_of_spin(struct search *search, const struct turn *turn)
{
	struct loop unused = { 0 };

	if (turn->claims)
		return SPIN_LOCKS;
	add_way(search, HERE, -PLACES, &unused); /* decodes all that is in reach */
	return has_way_through(search, OPERATION_SWAP) ? SPIN_LOCKS : SPIN_WAITS;
}

static enum spin judge(const struct code_window *window, bool after_wait)
{
	struct search search = { .window = window, .after_wait = after_wait };
	struct loop loop = { 0 };
	struct turn turn = { 0 };

	if (add_way(&search, HERE, HERE, &loop))
		turn = study(&search, &loop);
	bool waits = polls(&turn);

	if (after_wait)
		waits |= watches(&turn) && turn.claims;
	else
		waits = waits || turn.pauses || window->set->follows_pause(window->bytes + HERE) ||
			(watches(&turn) && has_way_through(&search, OPERATION_PAUSE));
	return waits ? kind_of_spin(&search, &turn) : SPIN_NONE;
}

enum spin spin_at(const struct code_window *window)
{
	return judge(window, false);
}

enum spin spin_around_call(const struct code_window *window)
{
	return judge(window, true);
}

int64_t distance_to_callee(const struct code_window *window)
{
	int call_bytes = window->set->call_bytes;
	struct operation call = window->set->decode(window->bytes + HERE - call_bytes);

	return call.kind == OPERATION_CALL && call.size_bytes == call_bytes && call.distance
		       ? call.distance - call_bytes
		       : 0;
}
