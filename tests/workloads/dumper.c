/* Generates a function that keeps no frame pointer, and tells of it in a jitdump file. x86-64. */
#include <fcntl.h>
#include <sys/mman.h>

#include "workload.h"

#define PAGE_BYTES 4096

/* sub $24, %rsp; xor %ebp, %ebp; jmp . */
static const char code[8] = "\x48\x83\xec\x18\x31\xed\xeb\xfe";

/* As if it followed the code. After four bytes, the frame has 32. */
static const char eh_frame[48] = "\x14\0\0\0\0\0\0\0\1zR\0\1\x78\x10\1\x1b\x0c\7\x08\x90\1\0\0"
				 "\x10\0\0\0\x1c\0\0\0\xd8\xff\xff\xff\x08\0\0\0\0\x44\x0e\x20";

static void put(FILE *file, uint64_t number, size_t bytes)
{
	fwrite(&number, bytes, 1, file);
}

static void begin_record(FILE *file, uint32_t kind, size_t bytes)
{
	put(file, kind | (16 + bytes) << 32, 8);
	put(file, 0, 8);
}

static void dump(FILE *file, const void *start)
{
	static const char header[40] = "DTiJ\1\0\0\0\x28", name[8] = "dumped";

	fwrite(header, sizeof(header), 1, file);
	begin_record(file, 4, 24 + sizeof(eh_frame));
	put(file, sizeof(eh_frame), 8);
	put(file, 0, 8);
	put(file, 0, 8);
	fwrite(eh_frame, sizeof(eh_frame), 1, file);
	begin_record(file, 0, 40 + sizeof(name) + sizeof(code));
	put(file, 0, 8);
	put(file, (uintptr_t)start, 8);
	put(file, (uintptr_t)start, 8);
	put(file, sizeof(code), 8);
	put(file, 1, 8);
	fwrite(name, sizeof(name), 1, file);
	fwrite(code, sizeof(code), 1, file);
	fflush(file);
}

int main(void)
{
	char path[32];

	snprintf(path, sizeof(path), "jit-%d.dump", getpid());
	FILE *file = fopen(path, "w+");
	void *start = mmap(NULL, PAGE_BYTES, PROT_READ | PROT_WRITE | PROT_EXEC,
			   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (!file || start == MAP_FAILED)
		err(1, "cannot begin");
	dump(file, memcpy(start, code, sizeof(code)));
	if (mmap(NULL, PAGE_BYTES, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(file), 0) ==
	    MAP_FAILED)
		err(1, "cannot map %s", path);
	puts("ready");
	fflush(stdout);
	((void (*)(void))start)();
	return puts("never");
}
