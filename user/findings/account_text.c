#include "findings/account_text.h"

#include <string.h>

#include "findings/wording.h"

#define LOSSES_NAMED 3
#define MIN_NAMED_LOSS 0.02

/* Of the time. A worker that is busy for more may be what the others wait for. */
#define MAX_SPARE_LOAD 0.75

/* In CPUs. Workers that only take turns keep one busy; with less, often none has any work. */
#define MAX_SPARE_CPUS 0.5

#define MAX_IDLE_USEFUL 0.02

const char *whose_time(struct diagnosis *diagnosis)
{
	const struct efficiency *efficiency = &diagnosis->efficiency;

	if (efficiency->workers <= 1)
		return "the one worker's time";
	if (efficiency->workers == efficiency->cpus)
		return diagnosis_format(diagnosis, "the %" PRId64 " workers' time",
					efficiency->workers);
	return diagnosis_format(
		diagnosis, "the time of the %" PRId64 " CPU%s that %" PRId64 " workers share",
		efficiency->cpus, efficiency->cpus == 1 ? "" : "s", efficiency->workers);
}

const char *largest_losses(struct diagnosis *diagnosis, const double *lost)
{
	g_autoptr(GString) text = g_string_new(NULL);
	enum loss order[LOSS_COUNT];
	int count = 1;

	order_losses(lost, order);
	while (count < LOSSES_NAMED && lost[order[count]] >= MIN_NAMED_LOSS)
		count++;
	for (int i = 0; i < count; i++) {
		if (i)
			g_string_append(text, i < count - 1 ? ", " : " and ");
		g_string_append_printf(text, "%s%s to %s", PERCENT(lost[order[i]]),
				       i ? "" : " went", losses[order[i]].phrase);
	}
	return diagnosis_text(diagnosis, text->str);
}

const char *about_program(struct diagnosis *diagnosis)
{
	const char *program = diagnosis->efficiency.program;

	return program ? diagnosis_format(diagnosis, "The busiest program is %s. ",
					  short_name(diagnosis, program))
		       : "";
}

static bool was_started_by_us(const struct diagnosis *diagnosis)
{
	return !diagnosis->efficiency.program &&
	       !g_str_has_prefix(diagnosis->run.target, TARGET_TEXT_PIDS);
}

bool has_time_to_spare(const struct analysis *analysis)
{
	const struct efficiency *efficiency = &analysis->diagnosis->efficiency;
	const double *lost = efficiency->lost;
	double busy_cpus = efficiency->useful * (double)efficiency->cpus;
	double most_load = ratio(busy_cpus, (double)efficiency->workers * efficiency->load_balance);

	if (efficiency->evidence == EVIDENCE_STEPS || most_load > MAX_SPARE_LOAD ||
	    2 * (lost[LOSS_WAITING] + lost[LOSS_INPUT]) < 1 - efficiency->useful)
		return false;
	return busy_cpus < MAX_SPARE_CPUS || lost[LOSS_INPUT] > lost[LOSS_WAITING] ||
	       !was_started_by_us(analysis->diagnosis);
}

bool is_idle(const struct analysis *analysis)
{
	const struct diagnosis *diagnosis = analysis->diagnosis;
	const struct efficiency *efficiency = &diagnosis->efficiency;
	bool naps = diagnosis->run.whole_machine ||
		    (diagnosis->blocking.call && strstr(diagnosis->blocking.call, "sleep"));

	return efficiency->evidence != EVIDENCE_STEPS && efficiency->useful < MAX_IDLE_USEFUL &&
	       (has_time_to_spare(analysis) || naps);
}
