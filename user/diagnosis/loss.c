#include "diagnosis/loss.h"

#include <stdlib.h>

#include "base/base.h"

#define LOSS_ROW(id, its_name, its_phrase) { .name = (its_name), .phrase = (its_phrase) },
const struct loss_row losses[LOSS_COUNT] = { EACH_LOSS(LOSS_ROW) };

static int by_largest(const void *a, const void *b, void *lost)
{
	const double *shares = lost;
	enum loss first = *(const enum loss *)a, second = *(const enum loss *)b;

	return COMPARE(shares[second], shares[first]) ?: COMPARE(first, second);
}

void order_losses(const double *lost, enum loss *order)
{
	for (int loss = 0; loss < LOSS_COUNT; loss++)
		order[loss] = loss;
	qsort_r(order, LOSS_COUNT, sizeof(*order), by_largest, (void *)lost);
}
