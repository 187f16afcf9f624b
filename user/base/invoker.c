#include "base/invoker.h"

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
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

bool invoker_become(void)
{
	uid_t uid;
	gid_t gid;

	if (!invoker_ids(&uid, &gid))
		return true;
	const struct passwd *user = getpwuid(uid);

	if (user) {
		setenv("HOME", user->pw_dir, true);
		setenv("USER", user->pw_name, true);
		setenv("LOGNAME", user->pw_name, true);
	}
	return (user ? initgroups(user->pw_name, gid) : setgroups(0, NULL)) == 0 &&
	       setgid(gid) == 0 && setuid(uid) == 0;
}
