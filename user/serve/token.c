#include "serve/token.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/invoker.h"

#define MAX_TOKEN_BYTES 256

static char *make_token(GError **error)
{
	uint64_t words[2];

	if (getrandom(words, sizeof(words), 0) == sizeof(words))
		return g_strdup_printf("%016" PRIx64 "%016" PRIx64, words[0], words[1]);
	fail(error, "cannot draw a token: %s; give one with --token-file", g_strerror(errno));
	return NULL;
}

/* Its group may read it, which is how Prometheus gets to. */
static bool check_private(int fd, const char *path, GError **error)
{
	struct stat status;
	uid_t invoker = 0;
	gid_t group;

	if (fstat(fd, &status) || !S_ISREG(status.st_mode))
		return fail(error, "%s is no plain file; name another --token-file", path);
	if (status.st_uid && status.st_uid != geteuid() &&
	    !(invoker_ids(&invoker, &group) && status.st_uid == invoker))
		return fail(error, "%s belongs to another user; name a --token-file of your own",
			    path);
	return !(status.st_mode & (S_IWGRP | S_IRWXO)) ||
	       fail(error, "%s is open to other users; chmod 600 it", path);
}

static char *read_token(int fd, const char *path, GError **error)
{
	char text[MAX_TOKEN_BYTES + sizeof("\r\n") + 1] = { 0 };

	if (!check_private(fd, path, error))
		return NULL;
	bool sound = read(fd, text, sizeof(text) - 1) == (ssize_t)strlen(text) &&
		     *g_strchomp(text) && strlen(text) <= MAX_TOKEN_BYTES;

	for (const char *at = text; *at; at++)
		sound &= g_ascii_isgraph(*at);
	if (sound)
		return g_strdup(text);
	fail(error,
	     "%s holds no token; write just one word of up to %d ASCII characters there, with no "
	     "byte-order mark, or delete it",
	     path, MAX_TOKEN_BYTES);
	return NULL;
}

static char *keep_new_token(const char *path, GError **error)
{
	g_autofree char *token = make_token(error);

	if (!token)
		return NULL;
	auto_close int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd >= 0 && dprintf(fd, "%s\n", token) > 0) {
		invoker_give(fd);
		return g_steal_pointer(&token);
	}
	fail(error, "cannot write %s: %s; name another --token-file", path, g_strerror(errno));
	return NULL;
}

char *token_obtain(const char *path, GError **error)
{
	if (!path)
		return make_token(error);
	/* The token gets printed, so a planted link must not make it some other secret of root's.
	 */
	auto_close int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);

	if (fd >= 0)
		return read_token(fd, path, error);
	if (errno == ENOENT)
		return keep_new_token(path, error);
	fail(error, "cannot read %s: %s; name a plain file as --token-file, and no link", path,
	     g_strerror(errno));
	return NULL;
}

/* Digests have one length, and a guess cannot be steered towards one byte by byte. */
bool token_matches(const char *token, const char *given)
{
	g_autofree char *ours = g_compute_checksum_for_string(G_CHECKSUM_SHA256, token, -1);
	g_autofree char *theirs =
		g_compute_checksum_for_string(G_CHECKSUM_SHA256, given ? given : "", -1);
	unsigned difference = 0;

	for (size_t i = 0; ours[i]; i++)
		difference |= (unsigned)(ours[i] ^ theirs[i]);
	return !difference;
}
