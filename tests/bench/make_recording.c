/* make_recording WORKERS STEPS PATH: a made-up recording in which worker 1 does more work. */
#include "../unit/madeup.h"

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
	g_autoptr(GError) error = NULL;

	if (argc != 4)
		return 2;
	struct madeup job = { .workers = (int)strtol(argv[1], NULL, 10),
			      .steps = (int)strtol(argv[2], NULL, 10),
			      .faults = { { 0.5, FAULT_ON_WORKER, 1, .function = "extra_work" } } };

	if (madeup_write(&job, argv[3], &error))
		return 0;
	fprintf(stderr, "%s\n", error->message);
	return 1;
}
