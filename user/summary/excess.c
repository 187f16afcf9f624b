#include "summary/excess.h"

#include <stdlib.h>
#include <string.h>

/* Peers that hardly ran say little about what a long step would have lost. */
#define MAX_RUNNING_RATIO 32

/* Waiting meets one burst at most, however long it is, so it counts for only so much running. */
#define MAX_WAITING_RATIO 3

static int by_value(const void *a, const void *b)
{
	return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

/* Of the sorted values without `own`, which is one of them. */
static int64_t median_of_others(const int64_t *sorted, size_t count, int64_t own)
{
	size_t low = (count - 2) / 2, high = (count - 1) / 2;

	return (sorted[low + (own <= sorted[low])] + sorted[high + (own <= sorted[high])]) / 2;
}

static int64_t sum_of(const struct share *const *shares, size_t count, enum part part)
{
	int64_t sum_ns = 0;

	for (size_t i = 0; i < count; i++)
		sum_ns += judged_ns(shares[i]->row.part_ns, part);
	return sum_ns;
}

/* The median, so that a second straggler does not raise the yardstick. */
static void compare_own(const struct share *const *shares, size_t count, enum part part,
			struct excesses *excesses)
{
	g_autofree int64_t *sorted_ns = g_new(int64_t, count);

	for (size_t i = 0; i < count; i++)
		sorted_ns[i] = excesses[i].ns[part] = judged_ns(shares[i]->row.part_ns, part);
	qsort(sorted_ns, count, sizeof(*sorted_ns), by_value);
	for (size_t i = 0; i < count; i++)
		excesses[i].ns[part] -= median_of_others(sorted_ns, count, excesses[i].ns[part]);
}

/*
 * The mean, since such time comes in bursts that leave the median at zero. The peers show only the
 * bursts that met them running. But one that begins while a worker waits may still hold it back
 * when it is called, so their loss is scaled up to `step_ns`, the whole undisturbed step.
 */
static void compare_taken(const struct share *const *shares, size_t count, enum part part,
			  int64_t step_ns, struct excesses *excesses)
{
	int64_t taken_ns = sum_of(shares, count, part);
	int64_t running_ns = sum_of(shares, count, PART_RUNNING);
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
	int64_t longest_ns = 0;

	for (size_t i = 0; i < count; i++)
		longest_ns = MAX(longest_ns, own_work_ns(shares[i]->row.part_ns));
	memset(excesses, 0, count * sizeof(*excesses));
	for (enum part part = 0; count > 1 && part < PART_COUNT; part++) {
		if (!sum_of(shares, count, part))
			continue;
		if (part_is_own(part))
			compare_own(shares, count, part, excesses);
		else
			compare_taken(shares, count, part, serial_ns + longest_ns, excesses);
	}
}
