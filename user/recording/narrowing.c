#include "recording/narrowing.h"

#include <math.h>

#include "recording/connection.h"

static bool is_table(const struct table *table, enum table_id id)
{
	return table == &tables[id];
}

/* Counts and CPUs' times are written at each commit, and cover the time since the one before. */
static void find_commits(struct reader *reader, int64_t from_ns, int64_t until_ns)
{
	struct connection *connection = reader->connection;
	int64_t before_ns = reader->run.start_ns;

	rows_each(count, row, reader) {
		if (row->time_ns <= before_ns)
			continue;
		struct commit commit = { .since_ns = before_ns, .time_ns = row->time_ns };

		if (commit.since_ns <= from_ns)
			connection->first_commit = commit;
		if (commit.since_ns < until_ns)
			connection->last_commit = commit;
		before_ns = row->time_ns;
	}
}

static bool has_steps_to_go_by(struct reader *reader)
{
	int steps = 0;

	rows_each(step, row, reader)
		if (++steps == MIN_BARRIER_STEPS)
			return true;
	return false;
}

void reader_narrow(struct reader *reader, int64_t from_ns, int64_t until_ns)
{
	struct run *run = &reader->run;

	from_ns = CLAMP(from_ns, run->start_ns, run->end_ns);
	until_ns = CLAMP(until_ns, from_ns, run->end_ns);
	find_commits(reader, from_ns, until_ns);
	reader->narrowed = true;
	run->started_unix_ns += from_ns - run->start_ns;
	run->start_ns = from_ns;
	run->end_ns = until_ns;
	reader->windowed |= !g_str_equal(run->step_option, "none") && !has_steps_to_go_by(reader);
}

void narrow_keys(const struct reader *reader, const struct table *table, int64_t *from,
		 int64_t *until)
{
	const struct run *run = &reader->run;

	if (g_str_has_prefix(table->key, "time_ns")) {
		*from = MAX(*from, run->start_ns);
		*until = MIN(*until, run->end_ns);
	} else if (is_table(table, TABLE_window)) {
		*from = MAX(*from, window_at(run, run->start_ns));
		*until = MIN(*until, window_at(run, run->end_ns) + 1);
	}
}

static bool holds(const struct run *run, int64_t from_ns, int64_t until_ns)
{
	return from_ns >= run->start_ns && until_ns <= run->end_ns;
}

static double share_within(const struct run *run, int64_t from_ns, int64_t until_ns)
{
	return ratio((double)MAX(MIN(until_ns, run->end_ns) - MAX(from_ns, run->start_ns), 0),
		     (double)(until_ns - from_ns));
}

static double share_of_commit(const struct reader *reader, int64_t time_ns)
{
	const struct commit *first = &reader->connection->first_commit;
	const struct commit *last = &reader->connection->last_commit;

	if (time_ns == first->time_ns || time_ns == last->time_ns)
		return share_within(&reader->run,
				    (time_ns == first->time_ns ? first : last)->since_ns, time_ns);
	return time_ns > reader->run.start_ns && time_ns <= reader->run.end_ns;
}

static bool scale_parts(int64_t *part_ns, double share)
{
	for (int part = 0; part < PART_COUNT; part++)
		part_ns[part] = (int64_t)(share * (double)part_ns[part]);
	return share > 0;
}

static bool narrow_window(const struct reader *reader, struct share_row *row)
{
	const struct run *run = &reader->run;
	int64_t start_ns = run->origin_ns + row->step * run->window_ns;

	return scale_parts(row->part_ns,
			   share_within(run, MAX(start_ns, reader->whole_start_ns),
					MIN(start_ns + run->window_ns, reader->whole_end_ns)));
}

/* A share of the samples taken would differ from those kept, and the rest seem to be lost. */
static bool narrow_count(const struct reader *reader, struct count_row *row)
{
	double share = share_of_commit(reader, row->time_ns);

	/* Rounded up, so that no loss goes unseen. */
	if (row->counter < COUNTER_RING_PEAK_BYTES)
		row->value = (int64_t)ceil(share * (double)row->value);
	row->time_ns = MIN(row->time_ns, reader->run.end_ns);
	return share > 0 && row->counter != COUNTER_TAKEN;
}

static bool narrow_thread(const struct run *run, struct thread_row *row)
{
	if (row->end_ns > run->end_ns)
		row->end_ns = 0;
	return row->start_ns < run->end_ns && (!row->end_ns || row->end_ns > run->start_ns);
}

/* The rule for any other table that is pruned by a time. */
static bool has_time_within(const struct run *run, const struct table *table, const void *row)
{
	for (int i = 0; table->pruned_by && i < table->column_count; i++)
		if (g_str_equal(table->columns[i].name, table->pruned_by)) {
			int64_t time_ns = column_number(&table->columns[i], row);

			return holds(run, time_ns, time_ns);
		}
	return true;
}

bool narrow_row(const struct reader *reader, const struct table *table, void *row)
{
	const struct run *run = &reader->run;
	struct cpu_time_row *cpu_time = row;
	const struct step_row *step = row;
	const struct fragment_row *fragment = row;
	const struct stretch_row *stretch = row;

	switch (table - tables) {
	case TABLE_sample:
		return true;
	case TABLE_window:
		return narrow_window(reader, row);
	case TABLE_count:
		return narrow_count(reader, row);
	case TABLE_cpu_time:
		return scale_parts(cpu_time->part_ns, share_of_commit(reader, cpu_time->time_ns));
	case TABLE_thread:
		return narrow_thread(run, row);
	case TABLE_step:
		return holds(run, step->start_ns, step->end_ns);
	case TABLE_fragment:
		return holds(run, fragment->begin_ns, fragment->end_ns);
	case TABLE_stretch:
		return holds(run, stretch->from_ns, stretch->until_ns);
	default:
		return has_time_within(run, table, row);
	}
}
