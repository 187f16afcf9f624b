#include "top/view.h"

/* Threads that want a CPU for more of the time are listed before the others. */
#define ACTIVE_SHARE 0.05

struct view *view_create(void)
{
	struct view *view = g_new0(struct view, 1);

	for (int pane = 0; pane < PANE_COUNT; pane++)
		view->items[pane] = array_of(struct item);
	view->chosen = NOTHING_CHOSEN;
	return view;
}

void view_destroy(struct view *view)
{
	for (int pane = 0; pane < PANE_COUNT; pane++)
		g_array_unref(view->items[pane]);
	g_clear_pointer(&view->whole, diagnosis_destroy);
	g_clear_pointer(&view->part, diagnosis_destroy);
	g_free(view->warning);
	g_free(view->output);
	g_free(view);
}

static struct item item_of(const struct view *view, enum pane pane, int64_t id,
			   const struct times *times)
{
	double window_ns = (double)view->whole->run.duration_ns;
	struct item item = { .id = id, .name = "", .cpu = id };

	item.running = MIN(ratio((double)times->running_ns, window_ns), 1);
	item.runnable = ratio((double)times->runnable_ns, window_ns);
	array_each(struct straggler, straggler, view->whole->stragglers)
		if (id == (pane == PANE_CORES ? straggler->place.cpu : straggler->place.tid)) {
			item.straggles = true;
			item.late_ns = MAX(item.late_ns, straggler->site ? straggler->late_ns : 0);
		}
	return item;
}

static int by_id(const void *a, const void *b)
{
	return COMPARE(((const struct item *)a)->id, ((const struct item *)b)->id);
}

static void list_cores(struct view *view, const GArray *online)
{
	GArray *items = g_array_set_size(view->items[PANE_CORES], 0);
	g_autoptr(GHashTable) used = g_hash_table_new(NULL, NULL);

	array_each(struct cpu_summary, cpu, view->whole->cpus) {
		struct item item = item_of(view, PANE_CORES, cpu->cpu, &cpu->times);

		g_array_append_val(items, item);
		g_hash_table_add(used, GINT_TO_POINTER(cpu->cpu));
	}
	array_each(int, cpu, online)
		if (!g_hash_table_contains(used, GINT_TO_POINTER(*cpu)))
			g_array_append_vals(items, &(struct item){ *cpu, "", .cpu = *cpu }, 1);
	g_array_sort(items, by_id);
}

static int order_of(const struct item *item)
{
	return item->straggles ? 0 : item->running + item->runnable >= ACTIVE_SHARE ? 1 : 2;
}

/* Busiest first would shuffle a team of equals at every refresh. */
static int by_order(const void *a, const void *b)
{
	return order_of(a) != order_of(b) ? COMPARE(order_of(a), order_of(b)) : by_id(a, b);
}

static void list_threads(struct view *view)
{
	GArray *items = g_array_set_size(view->items[PANE_THREADS], 0);
	g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);

	array_each(struct thread_summary, thread, view->whole->threads) {
		struct item item = item_of(view, PANE_THREADS, thread->place.tid, &thread->times);

		item.name = thread->place.name;
		item.cpu = thread->place.cpu;
		item.rank = thread->place.rank;
		/* A selection knows only TIDs, so the busiest stands for those that share one. */
		if (g_hash_table_add(listed, GINT_TO_POINTER(item.id)))
			g_array_append_val(items, item);
	}
	g_array_sort(items, by_order);
}

void view_update(struct view *view, struct diagnosis *whole, const GArray *online)
{
	g_clear_pointer(&view->whole, diagnosis_destroy);
	view->whole = whole;
	list_cores(view, online);
	list_threads(view);
}

void view_update_part(struct view *view, struct diagnosis *part)
{
	g_clear_pointer(&view->part, diagnosis_destroy);
	view->part = part;
}

int view_cursor(const struct view *view)
{
	const GArray *items = view->items[view->pane];

	for (guint i = 0; i < items->len; i++)
		if (g_array_index(items, struct item, i).id == view->chosen)
			return (int)i;
	return NOTHING_CHOSEN;
}

void view_choose(struct view *view, int64_t id)
{
	if (id != view->chosen)
		view_update_part(view, NULL);
	view->chosen = id;
}

static int worst_of(const GArray *items)
{
	const struct item *first = (const void *)items->data, *worst = first;

	array_each(struct item, item, items)
		if (item->straggles && (!worst->straggles || item->late_ns > worst->late_ns))
			worst = item;
	return (int)(worst - first);
}

void view_move(struct view *view, int by)
{
	const GArray *items = view->items[view->pane];
	int cursor = view_cursor(view);

	if (!items->len)
		return;
	cursor = cursor == NOTHING_CHOSEN ? worst_of(items)
					  : CLAMP(cursor + by, 0, (int)items->len - 1);
	view_choose(view, g_array_index(items, struct item, cursor).id);
}

void view_switch_pane(struct view *view)
{
	view_choose(view, NOTHING_CHOSEN);
	view->pane = (view->pane + 1) % PANE_COUNT;
	view_move(view, 0);
}
