/* Workers wait for a lock, asleep or spinning. */
#include <string.h>

#include "account/lock_waits.h"
#include "findings/detector.h"
#include "findings/wording.h"

/*
 * A lock that is not fair lets one worker finish early, which then waits for the rest for as long
 * again. So waiting counts too, as far as unequal work does not account for it.
 */
static double saving_of(const struct efficiency *efficiency, const struct lock_waits *waits)
{
	double lock = efficiency->lost[LOSS_LOCK];
	double unequal =
		efficiency->workers > efficiency->cpus
			? 0
			: ratio(efficiency->useful, efficiency->load_balance) - efficiency->useful;

	return lock + CLAMP(efficiency->lost[LOSS_WAITING] - unequal, 0, lock) +
	       waits->overhead * efficiency->useful;
}

/* As opposed to a function whose whole job is to take one. */
static bool hides_a_lock(const struct lock_site *site)
{
	return site->call_is_in_libc && !strstr(site->call, "lock") &&
	       !strstr(site->call, "sem_") && !strstr(site->call, "yield") &&
	       !g_str_equal(site->call, "syscall");
}

static const char *lock_in_words(struct diagnosis *diagnosis, const struct lock_site *site)
{
	if (site->on_memory_map)
		return "the kernel's lock on their memory map";
	return hides_a_lock(site) ? diagnosis_format(diagnosis, "a lock inside %s",
						     short_name(diagnosis, site->call))
				  : "a lock";
}

static const char *about_holder(struct diagnosis *diagnosis, const struct lock_waits *waits,
				const struct lock_site *site, const struct place *holder)
{
	if (!waits->held_in->len || site->on_memory_map || hides_a_lock(site))
		return "";
	const char *who = waits->holder ? diagnosis_format(diagnosis, ", mostly %s,",
							   thread_in_words(diagnosis, holder))
					: "";

	return diagnosis_format(diagnosis, " Its holder%s %s%s.", who,
				waits->by_path ? "is" : "seems to be",
				in_functions(diagnosis, waits->held_in));
}

static const char *action_for(struct diagnosis *diagnosis, const struct lock_waits *waits,
			      const struct lock_site *site)
{
	const char *function = short_name(diagnosis, site->function);

	if (site->on_memory_map)
		return diagnosis_format(
			diagnosis,
			"Have %s keep its memory and use it again, or run processes "
			"in place of threads.",
			function);
	if (hides_a_lock(site))
		return diagnosis_format(diagnosis,
					"Call %s less often from %s, or use a form of it whose "
					"state is each thread's own%s.",
					short_name(diagnosis, site->call), function,
					g_str_has_prefix(site->call, "rand") ? ", such as rand_r"
									     : "");
	if (!waits->held_in->len)
		return "Do less under the lock, or split it into several.";
	return diagnosis_format(diagnosis,
				"Do less of %s under the lock, or split the lock into several.",
				short_name(diagnosis, g_array_index(waits->held_in, char *, 0)));
}

static void add_details(struct diagnosis *diagnosis, const struct lock_waits *waits,
			GArray *details)
{
	array_each(struct lock_site, site, waits->sites) {
		const char *line = diagnosis_format(
			diagnosis, "%s of the waiting is in %s%s%s", PERCENT(site->share),
			short_name(diagnosis, site->function), site->call ? ", in " : "",
			short_name(diagnosis, site->call ?: ""));

		g_array_append_val(details, line);
	}
}

void detect_locks(struct detections *detections)
{
	struct diagnosis *diagnosis = detections->diagnosis;
	const struct efficiency *efficiency = &diagnosis->efficiency;
	const struct lock_waits *waits = detections->analysis->account->locks;

	if (!waits)
		return;
	const struct lock_site *site = &g_array_index(waits->sites, struct lock_site, 0);
	struct finding *finding = finding_add(detections, FINDING_LOCK,
					      waits->by_path ? EVIDENCE_PATH : EVIDENCE_SAMPLES);

	if (waits->holder)
		finding->place = analysis_place(
			detections->analysis, waits->holder->index,
			account_of(detections->analysis->account, waits->holder->index)->core);
	const char *fact = diagnosis_format(
		diagnosis, "Workers %s %s for %s of their time, mostly in %s.%s",
		waits->asleep > 0.5 ? "wait for" : "spin on", lock_in_words(diagnosis, site),
		PERCENT(efficiency->lost[LOSS_LOCK]), short_name(diagnosis, site->function),
		about_holder(diagnosis, waits, site, &finding->place));

	finding->cause = CAUSE_CONTENTION;
	finding->saving = saving_of(efficiency, waits);
	finding->functions = waits->held_in;
	finding->waits_in = waits->frames;
	finding->subject = diagnosis_format(diagnosis, "lock in %s", site->function);
	finding->text =
		diagnosis_format(diagnosis, "%s Without the contention the job would save %s.",
				 fact, PERCENT(finding->saving));
	add_details(diagnosis, waits, finding->details);
	finding_advise(detections, finding, "lock", fact, action_for(diagnosis, waits, site));
}
