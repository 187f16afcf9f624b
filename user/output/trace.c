/* Chrome's trace event JSON, which Perfetto opens. */
#include "diagnosis/diagnosis_json.h"
#include "output/formats.h"
#include "output/trace_tracks.h"

struct trace {
	struct json_list events;
	struct tracks *tracks;
	const struct job *job;
};

/* Takes over `args`. */
static void put_slice(struct trace *trace, struct slot slot, const char *category, const char *name,
		      json_t *args)
{
	json_list_put(&trace->events,
		      json_pack("{ss ss ss sI sI sI sI so}", "ph", "X", "cat", category, "name",
				name, "pid", slot.pid, "tid", slot.tid, "ts", slot.begin_us, "dur",
				slot.end_us - slot.begin_us, "args", args));
}

static void set_number(json_t *args, const char *name, int64_t number)
{
	json_object_set_new(args, name, json_integer(number));
}

static json_t *args_of(const struct episode *episode)
{
	json_t *args = json_object();

	if (episode->number != NO_STEP)
		set_number(args, episode->inner ? "barrier" : "step", episode->number);
	return args;
}

static json_t *share_args(const struct trace *trace, const struct episode *episode)
{
	const struct share_row *share = episode->share;
	const struct job_task *preempted_by =
		job_task(trace->job, episode->host, share->preempted_by);
	json_t *args = args_of(episode);

	set_number(args, "cpu", share->cpu);
	for (int part = 0; part < PART_COUNT; part++)
		if (share->part_ns[part])
			set_number(args, part_table[part].field, share->part_ns[part]);
	if (preempted_by)
		json_object_set_new(args, "preempted_by", json_string(preempted_by->name));
	return args;
}

static void put_step(struct trace *trace, const struct episode *step, struct slot slot)
{
	const char *noun = step->inner				 ? "barrier"
			   : step->site->source == SOURCE_WINDOW ? "window"
								 : "step";
	g_autofree char *name =
		g_strdup_printf("%s%s %" PRId64, step->slow ? "slow " : "", noun, step->number);
	json_t *args = args_of(step);

	if (*step->site->name)
		json_object_set_new(args, "site", json_string(step->site->name));
	put_slice(trace, slot, "step", name, args);
	slot.end_us = MIN(slot.end_us, (step->begin_ns + step->serial_ns) / NS_PER_US);
	if (slot.end_us > slot.begin_us)
		put_slice(trace, slot, "serial", "serial", args_of(step));
}

/* Viewers colour by name, so the last worker to arrive stands out. */
static void put_work(struct trace *trace, const struct episode *work, struct slot slot)
{
	put_slice(trace, slot, "work", work->last ? "work (last)" : "work",
		  share_args(trace, work));
	json_list_put(&trace->events,
		      json_pack("{ss ss ss ss sI sI sI so}", "ph", "i", "s", "t", "cat", "arrival",
				"name", "arrival", "pid", slot.pid, "tid", slot.tid, "ts",
				slot.end_us, "args", args_of(work)));
}

static void put_wait(struct trace *trace, const struct episode *wait, struct slot slot)
{
	if (slot.end_us > slot.begin_us)
		put_slice(trace, slot, "wait", "wait", args_of(wait));
}

static void put_active(struct trace *trace, const struct episode *window, struct slot slot)
{
	put_slice(trace, slot, "active", "active", share_args(trace, window));
}

static void put_fragment(struct trace *trace, const struct episode *fragment, struct slot slot)
{
	g_autofree char *name =
		g_strdup_printf("%s:%d:%d", fragment->name, fragment->stage, fragment->microbatch);
	json_t *args = args_of(fragment);

	set_number(args, "stage", fragment->stage);
	set_number(args, "microbatch", fragment->microbatch);
	put_slice(trace, slot, "fragment", name, args);
}

/* A counter for each thread, since each may be reading a queue of its own. */
static void put_reading(struct trace *trace, const struct episode *reading, struct slot slot)
{
	g_autofree char *name = g_strdup_printf(
		"%s%s%s (%s %u)", reading->name, *reading->label ? " " : "", reading->label,
		reading->thread->row.name, reading->thread->row.tid);

	json_list_put(&trace->events, json_pack("{ss ss ss sI sI s{sI}}", "ph", "C", "cat", "gauge",
						"name", name, "pid", slot.pid, "ts", slot.begin_us,
						"args", "value", (json_int_t)reading->value));
}

static void put_episode(void *context, const struct episode *episode)
{
	static void (*const putters[EPISODE_KIND_COUNT])(struct trace *, const struct episode *,
							 struct slot) = {
		[EPISODE_STEP] = put_step,	   [EPISODE_WORK] = put_work,
		[EPISODE_WAIT] = put_wait,	   [EPISODE_ACTIVE] = put_active,
		[EPISODE_FRAGMENT] = put_fragment, [EPISODE_READING] = put_reading,
	};
	struct trace *trace = context;

	if (!ferror(trace->events.out))
		putters[episode->kind](trace, episode, tracks_place(trace->tracks, episode));
}

void write_trace(FILE *out, const struct report *report)
{
	struct trace trace = { .events.out = out, .job = report->job };
	g_autoptr(json_t) other =
		json_pack("{so}", "caveats", caveats_to_json(report->diagnosis->caveats));

	trace.tracks = tracks_create(report->job, &trace.events);
	fputs("{\"traceEvents\":[", out);
	episodes_scan(report->job, report->selection, put_episode, &trace);
	fputs("\n],\"otherData\":", out);
	json_dumpf(other, out, JSON_COMPACT);
	fputs("}\n", out);
	tracks_destroy(trace.tracks);
}
