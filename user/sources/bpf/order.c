#include "sources/bpf/order.h"

void order_draw(GRand *random, int *cpus, int64_t *offsets_ns, int count, int64_t round_ns)
{
	for (int place = 0; place < count; place++) {
		int chosen = g_rand_int_range(random, place, count); /* Fisher–Yates */
		int cpu = cpus[chosen];

		cpus[chosen] = cpus[place];
		cpus[place] = cpu;
		offsets_ns[place] =
			(int64_t)((place + g_rand_double(random)) * (double)round_ns / count);
	}
}
