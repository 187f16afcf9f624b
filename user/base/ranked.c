#include "base/ranked.h"

#include <string.h>

/* Up to so many, clearing the counts of a radix sort takes longer than all of an insertion sort. */
#define FEW 32

static void sort_few(struct ranked *items, size_t count)
{
	for (size_t i = 1; i < count; i++) {
		struct ranked item = items[i];
		size_t place = i;

		for (; place && items[place - 1].number > item.number; place--)
			items[place] = items[place - 1];
		items[place] = item;
	}
}

static uint8_t digit_of(const struct ranked *item, int64_t least, guint shift)
{
	return (uint8_t)(((uint64_t)item->number - (uint64_t)least) >> shift);
}

static void sort_by_digit(const struct ranked *from, struct ranked *to, size_t count, int64_t least,
			  guint shift)
{
	uint32_t places[UINT8_MAX + 2] = { 0 };

	for (size_t i = 0; i < count; i++)
		places[digit_of(&from[i], least, shift) + 1]++;
	for (size_t digit = 1; digit < G_N_ELEMENTS(places); digit++)
		places[digit] += places[digit - 1];
	for (size_t i = 0; i < count; i++)
		to[places[digit_of(&from[i], least, shift)]++] = from[i];
}

void sort_ranked(struct ranked *items, size_t count)
{
	if (count <= FEW) {
		sort_few(items, count);
		return;
	}
	g_autofree struct ranked *spare = g_new(struct ranked, count);
	struct ranked *from = items, *to = spare;
	int64_t least = INT64_MAX, most = INT64_MIN;

	for (size_t i = 0; i < count; i++) {
		least = MIN(least, items[i].number);
		most = MAX(most, items[i].number);
	}
	for (guint shift = 0; shift < g_bit_storage((uint64_t)most - (uint64_t)least);
	     shift += CHAR_BIT) {
		struct ranked *sorted = to;

		sort_by_digit(from, to, count, least, shift);
		to = from;
		from = sorted;
	}
	memmove(items, from, count * sizeof(*items));
}
