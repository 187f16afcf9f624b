#include "probes/hit_cost.h"

#include <sys/mman.h>
#include <unistd.h>

#include "probes/uprobes.h"

/* The fastest of a few rounds is the one that nothing disturbed. */
#define ROUNDS 4
#define HITS_IN_ROUND 8

/* Functions that begin with an instruction of that way. */
static const char functions[][8] = {
#ifdef __aarch64__
	[PROBE_STEPPED] = "\x00\x00\x80\xd2\xc0\x03\x5f\xd6",  /* mov x0, #0; ret */
	[PROBE_EMULATED] = "\x01\x00\x00\x14\xc0\x03\x5f\xd6", /* b .+4; ret */
#else
	[PROBE_STEPPED] = "\x31\xc0\xc3", /* xor %eax, %eax; ret */
	[PROBE_EMULATED] = "\x90\xc3",	  /* nop; ret */
#endif
};

static int64_t time_calls(void (*function)(void))
{
	int64_t least_ns = INT64_MAX;

	for (int round = 0; round < ROUNDS; round++) {
		int64_t start_ns = now_ns();

		for (int hit = 0; hit < HITS_IN_ROUND; hit++)
			function();
		int64_t took_ns = now_ns() - start_ns;

		least_ns = MIN(least_ns, took_ns);
	}
	return least_ns / HITS_IN_ROUND;
}

int64_t measure_hit_ns(const struct probe_program *program, enum probe_way way, int *link_fd)
{
	auto_close int fd = memfd_create("cprof-bpf", MFD_CLOEXEC);
	size_t bytes = sizeof(functions[way]);

	if (fd < 0 || write(fd, functions[way], bytes) < 0 || ftruncate(fd, getpagesize()))
		return 0;
	void *code = mmap(NULL, bytes, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);

	if (code == MAP_FAILED)
		return 0;
	*link_fd = uprobes_link(program, getpid(), fd, &(struct uprobe){ .offset = 0 }, 1);
	int64_t hit_ns = *link_fd < 0 ? 0 : time_calls((void (*)(void))code);

	munmap(code, bytes);
	return hit_ns;
}
