/* Two ranks of an MPI that is built in, and made of pipes. The second takes three times as long. */
#include <sys/wait.h>

#include "../workloads/workload.h"

#define STEPS 60
#define WORK_NS (20 * NS_PER_MS)

FRAME void MPI_Send(int fd)
{
	if (write(fd, "", 1) != 1)
		err(1, "cannot send");
}

FRAME void MPI_Recv(int fd)
{
	char byte;

	if (read(fd, &byte, 1) != 1)
		err(1, "cannot receive");
}

/* As a launcher does, it starts each rank with its number in the environment. */
static void launch(char *program)
{
	int to_first[2], to_second[2];

	if (pipe(to_first) || pipe(to_second))
		err(1, "cannot make pipes");
	for (int rank = 0; rank < 2; rank++) {
		if (fork())
			continue;
		dup2(rank ? to_second[0] : to_first[0], STDIN_FILENO);
		dup2(rank ? to_first[1] : to_second[1], STDOUT_FILENO);
		setenv("PMIX_RANK", rank ? "1" : "0", 1);
		execlp(program, program, NULL);
		err(1, "cannot run %s", program);
	}
	while (wait(NULL) > 0)
		continue;
}

int main(__attribute__((unused)) int argc, char **argv)
{
	const char *rank = getenv("PMIX_RANK");

	if (!rank)
		launch(argv[0]);
	for (int step = 0; rank && step < STEPS; step++) {
		sleep_ns(WORK_NS * (1 + 2 * number(rank)));
		MPI_Send(STDOUT_FILENO);
		MPI_Recv(STDIN_FILENO);
	}
}
