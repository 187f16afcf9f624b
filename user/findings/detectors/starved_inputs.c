/* Threads that a pipe or a socket keeps waiting. */
#include "findings/detector.h"
#include "findings/wording.h"

static bool is_in_target(const struct diagnosis *diagnosis, int64_t pid)
{
	array_each(struct thread_summary, thread, diagnosis->threads)
		if (thread->place.pid == pid)
			return true;
	return false;
}

static const char *source_of(struct diagnosis *diagnosis, const struct input *input)
{
	bool own = input->feeder_pid == input->place.pid;

	if (!input->feeder)
		return "a socket";
	return diagnosis_format(diagnosis, "%s (%s %" PRId64 "), %s at a time", input->feeder,
				own ? "thread" : "PID", own ? input->feeder_tid : input->feeder_pid,
				bytes_text((double)input->mean_bytes).s);
}

static const char *action_for(struct diagnosis *diagnosis, const struct input *input)
{
	if (!input->feeder)
		return "See to the sender and the network, or read further ahead.";
	return diagnosis_format(
		diagnosis,
		"Run more feeders side by side, or find what slows this one with `--wall%s`.",
		is_in_target(diagnosis, input->feeder_pid)
			? ""
			: diagnosis_format(diagnosis, " -p %" PRId64, input->feeder_pid));
}

static void add_input(struct detections *detections, const struct input *input)
{
	struct diagnosis *diagnosis = detections->diagnosis;
	const struct place *place = &input->place;
	struct finding *finding = finding_add(detections, FINDING_INPUT, EVIDENCE_SAMPLES);
	const char *fact = diagnosis_format(
		diagnosis, "%s lost %s, %s of its time, waiting for input from %s.",
		as_sentence(diagnosis, thread_in_words(diagnosis, place)),
		DURATION(input->blocked_ns), PERCENT(input->share), source_of(diagnosis, input));

	detection_of(finding)->input = input;
	finding->place = *place;
	finding->subject = diagnosis_format(diagnosis, "thread %s", place->name);
	finding->saving = input->share;
	finding->text = diagnosis_format(
		diagnosis, "Input holds the job back: %s waits for it %s of the time.",
		thread_in_words(diagnosis, place), PERCENT(input->share));
	finding_advise(detections, finding, "input-bound", fact, action_for(diagnosis, input));
}

/* Workers of one name starve for one reason, so the worst off stands for them all. */
void detect_starved_inputs(struct detections *detections)
{
	g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);

	array_each(struct input, input, detections->diagnosis->inputs)
		if (input->starved && g_hash_table_add(names, (void *)input->place.name))
			add_input(detections, input);
}
