#include "summary/excess.h"

#include <string.h>

#include "base/quantile.h"
#include "base/ranked.h"

/* Peers that hardly ran say little about what a long step would have lost. */
#define MAX_RUNNING_RATIO 32

/* Waiting meets one burst at most, however long it is, so it counts for only so much running. */
#define MAX_WAITING_RATIO 3

/* The median, so that a second straggler does not raise the yardstick. */
static void compare_own(const struct share *const *shares, size_t count, enum part part,
			struct excesses *excesses)
{
	g_autofree struct ranked *ranks = g_new(struct ranked, count);

	for (size_t i = 0; i < count; i++)
		ranks[i] = (struct ranked){ judged_ns(shares[i]->row.part_ns, part), .index = i };
	sort_ranked(ranks, count);
	for (size_t rank = 0; rank < count; rank++) {
		struct middle middle = middle_of_others(count, rank);

		excesses[ranks[rank].index].ns[part] =
			ranks[rank].number -
			(ranks[middle.low].number + ranks[middle.high].number) / 2;
	}
}

/*
 * The mean, since such time comes in bursts that leave the median at zero. The peers show only the
 * bursts that met them running. But one that begins while a worker waits may still hold it back
 * when it is called, so their loss is scaled up to `step_ns`, the whole undisturbed step.
 */
static void compare_taken(const struct share *const *shares, size_t count, enum part part,
			  const int64_t *total_ns, int64_t step_ns, struct excesses *excesses)
{
	int64_t taken_ns = judged_ns(total_ns, part);
	int64_t running_ns = judged_ns(total_ns, PART_RUNNING);
	double peers = (double)(count - 1);

	for (size_t i = 0; i < count; i++) {
		const int64_t *part_ns = shares[i]->row.part_ns;
		double ran_ns = (double)(running_ns - part_ns[PART_RUNNING]) / peers;
		double longer =
			MAX(ratio((double)part_ns[PART_RUNNING], ran_ns),
			    ran_ns > 0 ? MIN((double)step_ns / ran_ns, MAX_WAITING_RATIO) : 1);
		double usual_ns = (double)(taken_ns - part_ns[part]) / peers;

		excesses[i].ns[part] =
			part_ns[part] - (int64_t)(usual_ns * MIN(longer, MAX_RUNNING_RATIO));
	}
}

void find_excesses(const struct share *const *shares, size_t count, int64_t serial_ns,
		   struct excesses *excesses)
{
	int64_t longest_ns = 0, total_ns[PART_COUNT] = { 0 };

	for (size_t i = 0; i < count; i++) {
		longest_ns = MAX(longest_ns, own_work_ns(shares[i]->row.part_ns));
		for (int part = 0; part < PART_COUNT; part++)
			total_ns[part] += shares[i]->row.part_ns[part];
	}
	memset(excesses, 0, count * sizeof(*excesses));
	for (enum part part = 0; count > 1 && part < PART_COUNT; part++) {
		if (!judged_ns(total_ns, part))
			continue;
		if (part_is_own(part))
			compare_own(shares, count, part, excesses);
		else
			compare_taken(shares, count, part, total_ns, serial_ns + longest_ns,
				      excesses);
	}
}
