#include "base/invoker.h"

#include <errno.h>
#include <unistd.h>

static bool id_from(const char *variable, unsigned *id)
{
	const char *text = g_getenv(variable);
	guint64 number;

	if (!text || !g_ascii_string_to_unsigned(text, 10, 0, UINT32_MAX - 1, &number, NULL))
		return false;
	*id = number;
	return true;
}

bool invoker_ids(uid_t *uid, gid_t *gid)
{
	return getuid() == 0 && id_from("SUDO_UID", uid) && id_from("SUDO_GID", gid) && *uid != 0;
}

void invoker_give(int fd)
{
	uid_t uid;
	gid_t gid;

	if (invoker_ids(&uid, &gid) && fchown(fd, uid, gid))
		warn_once("an output stays root's: %s", g_strerror(errno));
}
