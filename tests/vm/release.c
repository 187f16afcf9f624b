/*
 * Runs /bin/true through the profiler's own code for `-- COMMAND`, with its struct lying across two
 * pages at each possible place. After the fork, the first write to each page faults, and QEMU 7.2
 * garbles the flags when a SETcc faults: a branch on them then took a started command for a
 * failure.
 */
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "engine/child.h"

int main(void)
{
	char *command[] = { "/bin/true", NULL };
	size_t page_bytes = getpagesize();
	char *pages = mmap(NULL, 2 * page_bytes, PROT_READ | PROT_WRITE,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	for (size_t before = 0; before <= sizeof(struct child); before += _Alignof(struct child)) {
		struct child *child = (void *)(pages + page_bytes - before);
		g_autoptr(GError) error = NULL;

		if (child_fork(child, command, &error) && child_release(child, &error))
			printf("status %d\n", child_wait(child));
		else
			puts(error->message);
	}
	return 0;
}
