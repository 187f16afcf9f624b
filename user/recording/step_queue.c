#include "recording/step_queue.h"

#include <stdlib.h>

#include "recording/shares.h"

struct task_use {
	int64_t id;
	int64_t end_ns; /* of the last step that names it */
};

struct step_queue {
	struct database *database;
	struct step_row steps[ROWS_PER_BATCH];
	GString *texts[ROWS_PER_BATCH];
	int length;
	GArray *last; /* the shares of the last step, in the order of their threads */
	GHashTable *task_uses;
};

static int by_thread(const void *a, const void *b)
{
	return COMPARE(((const struct share_row *)a)->thread,
		       ((const struct share_row *)b)->thread);
}

static void is_in_last_step(sqlite3_context *call, G_GNUC_UNUSED int count,
			    sqlite3_value **arguments)
{
	struct step_queue *queue = sqlite3_user_data(call);
	struct share_row wanted = { .thread = sqlite3_value_int64(arguments[0]) };

	sqlite3_result_int(call, g_array_binary_search(queue->last, &wanted, by_thread, NULL));
}

struct step_queue *step_queue_create(struct database *database)
{
	struct step_queue *queue = g_new0(struct step_queue, 1);

	queue->database = database;
	for (int i = 0; i < ROWS_PER_BATCH; i++)
		queue->texts[i] = g_string_new(NULL);
	queue->last = g_array_sized_new(false, false, sizeof(struct share_row), 1);
	queue->task_uses = keyed_table(g_free);
	database_define(database, "is_in_last_step", 1, is_in_last_step, queue);
	return queue;
}

void step_queue_destroy(struct step_queue *queue)
{
	for (int i = 0; i < ROWS_PER_BATCH; i++)
		g_string_free(queue->texts[i], true);
	g_array_unref(queue->last);
	g_hash_table_unref(queue->task_uses);
	g_free(queue);
}

/* Pruning can then tell which tasks are still needed without unpacking every step. */
static void note_use(struct step_queue *queue, uint32_t task, int64_t end_ns)
{
	struct task_use *use = task ? keyed_get(queue->task_uses, task, sizeof(*use)) : NULL;

	if (use)
		use->end_ns = MAX(use->end_ns, end_ns);
}

void step_queue_add(struct step_queue *queue, const struct step_row *step,
		    const struct share_row *shares, size_t count)
{
	struct share_row *sorted = (void *)g_array_set_size(queue->last, count)->data;
	GString *text = g_string_truncate(queue->texts[queue->length], 0);
	struct step_row *row = &queue->steps[queue->length++];
	bool in_order = true;

	for (size_t i = 0; i < count; i++) {
		sorted[i] = shares[i];
		in_order &= !i || shares[i - 1].thread <= shares[i].thread;
		note_use(queue, shares[i].preempted_by, step->end_ns);
		note_use(queue, shares[i].interrupted_by, step->end_ns);
	}
	if (!in_order)
		qsort(sorted, count, sizeof(*sorted), by_thread);
	shares_pack(text, step->start_ns, sorted, count);
	*row = *step;
	row->id = 0;
	row->shares = text->str;
	if (queue->length < ROWS_PER_BATCH)
		return;
	database_put_batch(queue->database, TABLE_step, queue->steps);
	queue->length = 0;
}

int64_t step_queue_length(const struct step_queue *queue)
{
	return queue->length;
}

void step_queue_flush(struct step_queue *queue)
{
	for (int i = 0; i < queue->length; i++)
		database_put(queue->database, TABLE_step, &queue->steps[i]);
	queue->length = 0;
	table_each(struct task_use, use, queue->task_uses)
		database_run(queue->database, SET_TASK_USE, NUMBERS(use->id, use->end_ns));
	g_hash_table_remove_all(queue->task_uses);
}
