/*
 * stalled stack|lock
 *
 * One thread hangs in a real page fault, on a FUSE file whose server does not answer, while the
 * main thread stays busy in `spin`. SIGUSR1 to the process named by the line "server" ends the
 * hang.
 *
 *   stack  The page lies amid the stack of the thread that hangs, in `touch_stalled_page`.
 *   lock   The fault holds the lock of the process's memory, and a third thread queues for it.
 *
 * Link it statically: with `lock`, nobody can place a probe in any file that it has mapped.
 */
#include "workload.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/fuse.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/uio.h>

#define PAGE_BYTES 4096
#define FILE_NODE 2
/* A workload that its test failed to end still goes away. */
#define LIFE_S 60
/* A thread that is seen waiting this many times in a row is not just passing through. */
#define QUEUED_LOOKS 10

static int file_fd;
static int asked[2]; /* a pipe, on which the server says that the read has come */
static volatile int queue_state_fd = -1;
static pid_t server;

static void reply(int fuse_fd, uint64_t request, int error, const void *body, size_t bytes)
{
	struct fuse_out_header header = { .len = sizeof(header) + bytes,
					  .error = -error,
					  .unique = request };
	struct iovec parts[] = { { &header, sizeof(header) }, { (void *)body, bytes } };

	if (writev(fuse_fd, parts, 2) < 0)
		_exit(0);
}

/* False if the read is to fail. */
static bool stall(void)
{
	sigset_t release;

	sigemptyset(&release);
	sigaddset(&release, SIGUSR1);
	sigaddset(&release, SIGUSR2);
	sigprocmask(SIG_BLOCK, &release, NULL);
	return write(asked[1], "", 1) == 1 &&
	       sigtimedwait(&release, NULL, &(struct timespec){ .tv_sec = LIFE_S }) != SIGUSR2;
}

static void answer(int fuse_fd, const struct fuse_in_header *request)
{
	static const char zeros[PAGE_BYTES];
	const struct fuse_init_out greeting = { .major = FUSE_KERNEL_VERSION,
						.minor = FUSE_KERNEL_MINOR_VERSION };
	const struct fuse_entry_out file = {
		.nodeid = FILE_NODE,
		.entry_valid = LIFE_S,
		.attr_valid = LIFE_S,
		.attr = { .ino = FILE_NODE,
			  .size = PAGE_BYTES,
			  .mode = S_IFREG | 0444,
			  .nlink = 1 },
	};

	if (request->opcode == FUSE_INIT) {
		reply(fuse_fd, request->unique, 0, &greeting, sizeof(greeting));
	} else if (request->opcode == FUSE_LOOKUP) {
		reply(fuse_fd, request->unique, 0, &file, sizeof(file));
	} else if (request->opcode == FUSE_OPEN) {
		reply(fuse_fd, request->unique, 0, zeros, sizeof(struct fuse_open_out));
	} else if (request->opcode == FUSE_READ) {
		bool served = stall();

		reply(fuse_fd, request->unique, served ? 0 : EIO, zeros, served ? PAGE_BYTES : 0);
	} else if (request->opcode != FUSE_INTERRUPT && request->opcode != FUSE_FORGET) {
		reply(fuse_fd, request->unique, ENOSYS, NULL, 0);
	}
}

/* Mounts over /sys, for this process alone. The server has memory of its own. */
static void open_served_file(void)
{
	static uint64_t request[FUSE_MIN_READ_BUFFER];
	int fuse_fd = open("/dev/fuse", O_RDWR);
	char options[80];

	snprintf(options, sizeof(options), "fd=%d,rootmode=40000,user_id=0,group_id=0", fuse_fd);
	if (fuse_fd < 0 || pipe(asked) || unshare(CLONE_NEWNS) ||
	    mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) ||
	    mount("stalled", "/sys", "fuse", 0, options))
		err(1, "cannot mount a FUSE file system");
	server = fork();
	if (!server) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		while (read(fuse_fd, request, sizeof(request)) > 0)
			answer(fuse_fd, (const void *)request);
		_exit(0);
	}
	close(fuse_fd);
	printf("server %d\n", server);
	file_fd = open("/sys/file", O_RDONLY);
}

static char *map_file(void *place)
{
	char *page = mmap(place, PAGE_BYTES, PROT_READ, MAP_PRIVATE | (place ? MAP_FIXED : 0),
			  file_fd, 0);

	if (page == MAP_FAILED)
		err(1, "cannot map the served file");
	return page;
}

static void sleep_for_good(void)
{
	for (;;)
		pause();
}

FRAME void *touch_stalled_page(void *unused)
{
	char room[3 * PAGE_BYTES];

	(void)unused;
	(void)*(volatile char *)map_file(room + PAGE_BYTES - (uintptr_t)room % PAGE_BYTES);
	sleep_for_good();
	return NULL;
}

FRAME void *hold_lock(void *page)
{
	(void)*(volatile char *)page;
	return NULL;
}

/*
 * A fault lets go of the lock while it reads, but not when it tries again. So reads are failed
 * until one keeps this thread waiting, and all later comers wait behind it. Newer kernels also have
 * a lock for each mapping; mlockall() takes those too, the threads' stacks' before the file's.
 */
FRAME void *queue_for_lock(void *unused)
{
	char byte;

	(void)unused;
	queue_state_fd = open("/proc/thread-self/stat", O_RDONLY);
	while (read(asked[0], &byte, 1) == 1) {
		mlockall(MCL_CURRENT | MCL_ONFAULT);
		kill(server, SIGUSR2);
	}
	return NULL;
}

static void await_queue(void)
{
	static char state[100];

	for (int looks = 0; looks < QUEUED_LOOKS; sleep_ns(10 * NS_PER_MS)) {
		bool queued = pread(queue_state_fd, state, sizeof(state) - 1, 0) > 0 &&
			      strstr(state, ") D ");

		looks = queued ? looks + 1 : 0;
	}
}

FRAME void spin(void)
{
	burn_until(clock_ns(CLOCK_MONOTONIC) + LIFE_S * NS_PER_S);
}

int main(int argc, char **argv)
{
	pthread_t thread;
	char byte;

	if (argc != 2)
		errx(2, "usage: stalled stack|lock");
	open_served_file();
	/* Before 6.4 every fault needs the lock, so nothing that runs later may have one. */
	mlockall(MCL_CURRENT);
	clock_ns(CLOCK_MONOTONIC);
	if (strcmp(argv[1], "stack") == 0) {
		pthread_create(&thread, NULL, touch_stalled_page, NULL);
		if (read(asked[0], &byte, 1) != 1)
			return 1;
	} else {
		char *page = map_file(NULL);

		pthread_create(&thread, NULL, queue_for_lock, NULL);
		pthread_create(&thread, NULL, hold_lock, page);
		await_queue();
	}
	say_ready();
	spin();
	return 0;
}
