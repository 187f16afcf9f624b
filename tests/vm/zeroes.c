/* Spends its time in one system call, so that its samples have known kernel frames. */
#include "../workloads/workload.h"

#include <fcntl.h>
#include <unistd.h>

FRAME void fill(int fd)
{
	static char buffer[1 << 20];

	while (read(fd, buffer, sizeof(buffer)) > 0)
		continue;
}

int main(void)
{
	int fd = open("/dev/zero", O_RDONLY);

	say_ready();
	fill(fd);
	return 1;
}
