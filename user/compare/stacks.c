/* Puts two runs' samples into one tree, and finds the stacks that changed. */
#include "compare/parts.h"
#include "model/scan.h"
#include "model/timeline.h"

#define UNMATCHED_THREAD "[other threads]"

struct counter_of_samples {
	struct comparison *comparison;
	enum side side;
	const struct stretches *cut;
	bool knows_waiting;
	uint32_t *flame_nodes; /* by node of the job's call tree */
	GArray *tallies;       /* by node of the flame */
};

static GHashTable *thread_names(struct job *job)
{
	GHashTable *names = g_hash_table_new(g_str_hash, g_str_equal);

	array_each(struct frame, frame, job_calltree(job)->frames)
		if (frame->kind == FRAME_THREAD)
			g_hash_table_add(names, (char *)frame->name);
	return names;
}

/* Takes out what a new build changes by itself: lines, inlining, addresses, the program's name. */
static struct frame lasting_frame(struct comparison *comparison, const struct frame *frame,
				  GHashTable *other_threads)
{
	struct frame lasting = *frame;
	const char *address = g_strrstr(frame->name, "+0x");

	lasting.line = 0;
	if (frame->kind == FRAME_INLINED)
		lasting.kind = FRAME_NATIVE;
	if (frame->kind == FRAME_UNNAMED && address)
		lasting.name = comparison_text(comparison, "[%.*s]", (int)(address - frame->name),
					       frame->name);
	if (frame->kind == FRAME_THREAD && !g_hash_table_contains(other_threads, frame->name))
		lasting.name = UNMATCHED_THREAD;
	return lasting;
}

static uint32_t *merge_tree(struct comparison *comparison, enum side side)
{
	const struct calltree *tree = job_calltree(comparison->runs[side].job);
	g_autoptr(GHashTable) other_threads = thread_names(comparison->runs[!side].job);
	struct flame *flame = comparison->flame;
	uint32_t *merged = g_new0(uint32_t, tree->nodes->len);

	for (uint32_t node = ROOT_NODE + 1; node < tree->nodes->len; node++) {
		struct frame frame =
			lasting_frame(comparison, calltree_frame(tree, node), other_threads);
		uint32_t parent = merged[calltree_parent(tree, node)];

		merged[node] = flame_child(flame, flame_node(flame, parent), &frame)->index;
	}
	return merged;
}

static int stretch_of(const struct counter_of_samples *counter, const struct sample *sample)
{
	const struct run *run = job_run(counter->comparison->runs[counter->side].job, 0);

	if (counter->cut->of_step)
		return sample->step_index == NO_STEP ? NO_STRETCH
						     : counter->cut->of_step[sample->step_index];
	double share = ratio((double)sample->row.time_ns - (double)run->start_ns,
			     (double)(run->end_ns - run->start_ns));

	return (int)CLAMP(share * STRETCHES, 0, STRETCHES - 1);
}

static void count_sample(void *context, const struct sample *sample)
{
	struct counter_of_samples *counter = context;
	uint32_t node = counter->flame_nodes[sample->node];
	int stretch = stretch_of(counter, sample);

	if (!sample->selected || sample->row.state != THREAD_ON_CPU || stretch == NO_STRETCH ||
	    (sample->row.waiting && counter->knows_waiting))
		return;
	flame_node(counter->comparison->flame, node)->self[counter->side]++;
	g_array_index(counter->tallies, struct tally_by_stretch, node)
		.samples[counter->side][stretch]++;
}

/*
 * Of the samples. The timers count on while the hypervisor holds a running thread's CPU, but that
 * time is not the program's. What it steals as a CPU wakes up has no samples to begin with.
 */
static double unstolen_share(const struct diagnosis *diagnosis)
{
	double least = CLAMP(1 - diagnosis->steps.steal, 0, 1), on_cpu_ns = 0, sampled_ns = 0;

	array_each(struct thread_summary, thread, diagnosis->threads) {
		on_cpu_ns += (double)thread->times.running_ns;
		sampled_ns += ratio((double)thread->times.samples * NS_PER_S,
				    (double)diagnosis->run.frequency_hz);
	}
	return CLAMP(least * ratio(on_cpu_ns, sampled_ns), least, 1);
}

static void count_side(struct counter_of_samples *counter, const struct selection *selection)
{
	struct comparison *comparison = counter->comparison;
	const struct compared_run *run = &comparison->runs[counter->side];
	const struct sample_totals *samples = &run->diagnosis->samples;
	g_autofree uint32_t *flame_nodes = merge_tree(comparison, counter->side);
	double units = 0;

	counter->flame_nodes = flame_nodes;
	g_array_set_size(counter->tallies, comparison->flame->nodes->len);
	samples_scan(run->job, selection, INT64_MAX, count_sample, counter);
	for (int i = 0; i < counter->cut->units.count; i++)
		units += counter->cut->units.values[i];
	/* Those that were kept stand for the lost ones too. */
	comparison->flame->sample_ns[counter->side] =
		ratio(NS_PER_S, (double)job_run(run->job, 0)->frequency_hz * units) *
		MAX(ratio((double)samples->taken, (double)samples->kept), 1) *
		unstolen_share(run->diagnosis);
}

/* A stack is judged with all that it calls, which this adds to its tally. */
static void judge_stacks(struct comparison *comparison, const struct stretches cuts[SIDES],
			 GArray *tallies)
{
	struct tally_by_stretch *all = (void *)tallies->data;

	for (uint32_t index = tallies->len - 1; index > ROOT_NODE; index--) {
		struct flame_node *node = flame_node(comparison->flame, index);

		node->change = judge_tally(comparison, cuts, &all[index], tallies->len).change;
		tally_add(&all[node->parent], &all[index]);
	}
	comparison->work = judge_tally(comparison, cuts, &all[ROOT_NODE], 1);
	flame_node(comparison->flame, ROOT_NODE)->change = comparison->work.change;
}

void compare_stacks(struct comparison *comparison, const struct selection *selection,
		    const struct stretches cuts[SIDES])
{
	g_autoptr(GArray) tallies = array_of(struct tally_by_stretch);

	/* Only a run with steps can tell waiting from work, and both must be treated alike. */
	for (int side = 0; side < SIDES; side++)
		count_side(&(struct counter_of_samples){ comparison, side, &cuts[side],
							 comparison->basis == BASIS_STEP,
							 .tallies = tallies },
			   selection);
	flame_sum(comparison->flame);
	compare_functions(comparison, cuts, tallies);
	judge_stacks(comparison, cuts, tallies);
}
