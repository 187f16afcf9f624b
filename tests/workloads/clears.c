/* A parallel region that is one jump to memset, so that the OpenMP library seems to have called it.
 */
#include <omp.h>
#include <string.h>

static char buffers[2][1 << 22];

int main(void)
{
	for (int i = 0; i < 300; i++)
#pragma omp parallel num_threads(2)
		memset(buffers[omp_get_thread_num()], i, sizeof(*buffers));
}
