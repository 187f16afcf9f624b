/* Once the file `go` is there, it has io_uring's own threads read random bytes for ever. */
#include <fcntl.h>
#include <liburing.h>

#include "workload.h"

int main(void)
{
	static char bytes[1 << 22];
	struct io_uring ring;
	struct io_uring_cqe *done;
	int fd = open("/dev/urandom", O_RDONLY);

	if (io_uring_queue_init(1, &ring, 0))
		errx(1, "cannot make a ring");
	puts("ready");
	fflush(stdout);
	while (access("go", F_OK))
		sleep_ns(NS_PER_MS);
	for (;;) {
		struct io_uring_sqe *read = io_uring_get_sqe(&ring);

		io_uring_prep_read(read, fd, bytes, sizeof(bytes), 0);
		io_uring_sqe_set_flags(read, IOSQE_ASYNC);
		io_uring_submit(&ring);
		if (!io_uring_wait_cqe(&ring, &done))
			io_uring_cqe_seen(&ring, done);
	}
}
