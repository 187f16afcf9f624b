#include "base/quantile.h"

#include <stdlib.h>

static int by_value(const void *a, const void *b)
{
	return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

int64_t quantile_of(GArray *values, double share)
{
	if (!values->len)
		return 0;
	qsort(values->data, values->len, sizeof(int64_t), by_value);
	return g_array_index(values, int64_t, (size_t)(share * (values->len - 1) + 0.5));
}
