#include "top/spool.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/outfile.h"

#define KEPT_BYTES ((off_t)MIB)
#define MAX_LINE_BYTES 1024

int spool_create(GError **error)
{
	int fd = nameless_file(error);

	if (fd >= 0)
		fcntl(fd, F_SETFL, O_APPEND);
	return fd;
}

static off_t size_of(int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 ? status.st_size : 0;
}

void spool_trim(int spool_fd)
{
	off_t excess = size_of(spool_fd) - KEPT_BYTES;

	if (excess > 0)
		fallocate(spool_fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, excess);
}

char *spool_last_line(int spool_fd)
{
	char tail[MAX_LINE_BYTES + 1] = "";

	if (pread(spool_fd, tail, MAX_LINE_BYTES, MAX(size_of(spool_fd) - MAX_LINE_BYTES, 0)) <= 0)
		return NULL;
	g_autofree char *valid = g_utf8_make_valid(tail, -1);
	g_auto(GStrv) pieces = g_regex_split_simple("\033\\[[0-9;?]*[A-Za-z]", valid, 0, 0);
	g_autofree char *plain = g_strjoinv("", pieces);

	/* A progress bar ends its lines with a carriage return. */
	g_strchomp(g_strdelimit(g_strdelimit(plain, "\r", '\n'), "\t", ' '));
	const char *newline = strrchr(plain, '\n');

	return *plain ? g_strdup(newline ? newline + 1 : plain) : NULL;
}

void spool_replay(int spool_fd, int out_fd)
{
	static const char cut[] = "cprof-bpf: only the last megabyte of output was kept\n";
	off_t end = size_of(spool_fd), at = MAX(end - KEPT_BYTES, 0);
	char bytes[4 * KIB];

	if (at && write(out_fd, cut, sizeof(cut) - 1) < 0)
		return;
	while (at < end) {
		ssize_t length = pread(spool_fd, bytes, sizeof(bytes), at);

		if (length <= 0 || (length = write(out_fd, bytes, length)) <= 0)
			return;
		at += length;
	}
}
