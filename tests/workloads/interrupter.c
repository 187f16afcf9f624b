/*
 * interrupter CPU PERIOD_US COMMAND...
 *
 * Runs the command with a timer that interrupts its threads, and only them, while they are on CPU.
 */
#include "workload.h"

#include <linux/perf_event.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	if (argc < 4)
		return 2;
	struct perf_event_attr timer = { .size = sizeof(timer),
					 .type = PERF_TYPE_SOFTWARE,
					 .config = PERF_COUNT_SW_CPU_CLOCK,
					 .sample_period = number(argv[2]) * 1000,
					 .inherit = 1 };

	if (syscall(SYS_perf_event_open, &timer, 0, (int)number(argv[1]), -1, 0) >= 0)
		execvp(argv[3], argv + 3);
	perror("interrupter");
	return 1;
}
