#include "steps/sites.h"

#include <string.h>

#include "base/bindings.h"

/* A job that keeps starting new threads would make new teams for ever. Later ones are lumped. */
#define MAX_TEAMS 256
#define MAX_KNOWN_SITES 65536

struct known_site {
	int64_t key; /* from the call and the worker that name it */
	enum step_source source;
	uint32_t id;
};

/* The user's function behind the calls at one place. */
struct caller {
	int64_t place;
	char *name;	 /* or NULL, until a sample shows it */
	GArray *unnamed; /* the ids of the sites that wait for that */
};

struct sites {
	struct sink *sink;
	GHashTable *known;
	GHashTable *teams; /* the set of those seen */
	GHashTable *callers;
};

static void destroy_caller(void *pointer)
{
	struct caller *caller = pointer;

	g_array_unref(caller->unnamed);
	g_free(caller->name);
	g_free(caller);
}

struct sites *sites_create(struct sink *sink)
{
	struct sites *sites = g_new(struct sites, 1);

	*sites = (struct sites){ .sink = sink,
				 .known = keyed_table(g_free),
				 .teams = g_hash_table_new(NULL, NULL),
				 .callers = keyed_table(destroy_caller) };
	return sites;
}

void sites_destroy(struct sites *sites)
{
	g_hash_table_unref(sites->known);
	g_hash_table_unref(sites->teams);
	g_hash_table_unref(sites->callers);
	g_free(sites);
}

void sites_forget(struct sites *sites)
{
	g_hash_table_remove_all(sites->known);
	g_hash_table_remove_all(sites->teams);
	table_each(struct caller, caller, sites->callers)
		g_array_set_size(caller->unnamed, 0);
}

static struct caller *caller_at(struct sites *sites, uint32_t place)
{
	if (g_hash_table_size(sites->callers) >= MAX_KNOWN_SITES)
		g_hash_table_remove_all(sites->callers);
	struct caller *caller = keyed_get(sites->callers, place, sizeof(*caller));

	caller->unnamed = caller->unnamed ?: array_of(uint32_t);
	return caller;
}

static bool is_binding(const struct frame *frame)
{
	return frame_is_of_mpi(frame) || frame_is_of_pytorch(frame);
}

static bool starts_threads(const struct frame *frame)
{
	return path_has(frame->module, "/libc.so") || path_has(frame->module, "/libstdc++");
}

/* The innermost Python function outside the bindings, or else what called the outermost one. */
static const char *users_function(const struct stack *stack)
{
	const char *native = NULL;

	for (size_t i = stack->count; i--;) {
		const struct frame *frame = stack->frames[i];

		if (is_binding(frame))
			native = NULL;
		else if (frame->kind == FRAME_PYTHON)
			return frame->name;
		else if (!native && frame->kind != FRAME_KERNEL && !starts_threads(frame))
			native = frame->name;
	}
	return native;
}

void sites_see_wait(struct sites *sites, uint32_t place, const struct stack *stack)
{
	struct caller *caller = caller_at(sites, place);

	if (caller->name || !stack->whole)
		return;
	caller->name = g_strdup(users_function(stack));
	if (caller->name)
		array_each(uint32_t, id, caller->unnamed)
			writer_rename_site(sites->sink->writer, *id, caller->name);
}

static uint32_t write_by_caller(struct sites *sites, const struct arrival *first,
				struct site_row row)
{
	const struct frame *frame = stacks_function_at(sites->sink->stacks, first->pid,
						       first->time_ns, first->site.address - 1);
	struct caller *caller =
		is_binding(frame) && row.source != SOURCE_OPENMP && row.source != SOURCE_PTHREAD
			? caller_at(sites, row.place)
			: NULL;
	/* GCC names the body of a region after the function that it was taken from. */
	const char *outlined = strstr(frame->name, "._omp_fn");
	g_autofree char *name = g_strndup(frame->name, outlined ? (size_t)(outlined - frame->name)
								: strlen(frame->name));

	row.name = name;
	uint32_t id = writer_site(sites->sink->writer, &row);

	if (caller && caller->name)
		writer_rename_site(sites->sink->writer, id, caller->name);
	else if (caller)
		g_array_append_val(caller->unnamed, id);
	return id;
}

uint32_t sites_find(struct sites *sites, const struct arrival *first, struct site_row row)
{
	uint64_t key = first->site.address ^ (uint64_t)first->worker << 42 ^
		       (uint64_t)first->site.script_place << 20 ^ (uint64_t)row.named << 63;

	if (g_hash_table_size(sites->known) >= MAX_KNOWN_SITES)
		g_hash_table_remove_all(sites->known);
	struct known_site *site = keyed_get(sites->known, (int64_t)key, sizeof(*site));

	if (site->id && site->source == row.source)
		return site->id;
	if (g_hash_table_size(sites->teams) < MAX_TEAMS)
		g_hash_table_add(sites->teams, GUINT_TO_POINTER(first->worker));
	if (g_hash_table_contains(sites->teams, GUINT_TO_POINTER(first->worker)))
		row.team = first->worker;
	row.place = call_place(first->site);
	site->source = row.source;
	site->id = row.name ? writer_site(sites->sink->writer, &row)
			    : write_by_caller(sites, first, row);
	return site->id;
}
