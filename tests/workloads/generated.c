/*
 * Runs generated code at a fixed address. Each argument is a number of milliseconds of CPU time
 * to spend there, or `+TEXT` to append to the perf map, or `=TEXT` to replace it.
 */
#include <string.h>
#include <sys/mman.h>

#include "workload.h"

#define CODE_ADDRESS ((void *)0x10000000)

/* Both count their argument down, inside a frame. */
#ifdef __aarch64__
static const uint32_t countdown[] = { 0xa9bf7bfd, 0x910003fd, 0xf1000400,
				      0x54ffffe1, 0xa8c17bfd, 0xd65f03c0 };
#else
static const char countdown[] = "\x55\x48\x89\xe5\x48\xff\xcf\x75\xfb\x5d\xc3";
#endif

FRAME static void run(void *code, long cpu_ms)
{
	long end_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) + cpu_ms * NS_PER_MS;

	while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns)
		((void (*)(long))code)(1000000);
}

static void write_map(const char *mode, const char *text)
{
	char path[64];

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	FILE *map = fopen(path, mode);

	if (!map || fputs(text, map) < 0 || fclose(map))
		err(1, "cannot write %s", path);
}

int main(int argc, char **argv)
{
	char *code = mmap(CODE_ADDRESS, sizeof(countdown), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);

	if (code == MAP_FAILED)
		err(1, "cannot map the code");
	memcpy(code, countdown, sizeof(countdown));
	__builtin___clear_cache(code, code + sizeof(countdown));
	for (int i = 1; i < argc; i++) {
		if (argv[i][0] == '+' || argv[i][0] == '=')
			write_map(argv[i][0] == '+' ? "a" : "w", argv[i] + 1);
		else
			run(code, number(argv[i]));
	}
	return 0;
}
