/*
 * spinner [--name NAME] [--cpu CPU] [--ms TIME] [--burst-ms TIME]
 *
 * Keeps a CPU busy in `spin`, steadily or in bursts with equal pauses, then prints its CPU time.
 */
#include "workload.h"

#include <getopt.h>
#include <sys/prctl.h>

/* A spinner that its test failed to end still goes away. */
#define DEFAULT_MS 120000

FRAME void spin(long deadline_ns)
{
	burn_until(deadline_ns);
}

int main(int argc, char **argv)
{
	static const struct option options[] = {
		{ "name", required_argument, NULL, 'n' },
		{ "cpu", required_argument, NULL, 'c' },
		{ "ms", required_argument, NULL, 'm' },
		{ "burst-ms", required_argument, NULL, 'b' },
		{ 0 },
	};
	long run_ns = DEFAULT_MS * NS_PER_MS, burst_ns = 0;

	for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
		if (option == 'n')
			prctl(PR_SET_NAME, optarg);
		else if (option == 'c')
			pin_to(number(optarg));
		else if (option == 'm')
			run_ns = number(optarg) * NS_PER_MS;
		else if (option == 'b')
			burst_ns = number(optarg) * NS_PER_MS;
		else
			return 2;
	}
	say_ready();

	long end_ns = clock_ns(CLOCK_MONOTONIC) + run_ns;

	for (long now_ns; (now_ns = clock_ns(CLOCK_MONOTONIC)) < end_ns;) {
		spin(burst_ns ? now_ns + burst_ns : end_ns);
		sleep_ns(burst_ns);
	}
	printf("cpu_ns %ld\n", clock_ns(CLOCK_PROCESS_CPUTIME_ID));
	return 0;
}
