/*
 * Even a static glibc loads the host's shared libraries to look up users and to convert text, and
 * crashes if they are of another version. The linker's --wrap sends those calls here instead.
 *
 * Users may come from LDAP rather than /etc/passwd, so the host's own tools are asked about them.
 */
#include <errno.h>
#include <grp.h>
#include <langinfo.h>
#include <locale.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>

#include "base/base.h"

/* What a tool of the system printed, or NULL if it failed. We are root, so PATH has no say. */
static char *output_of(const char *const *command)
{
	char *environment[] = { "PATH=/usr/bin:/bin", NULL };
	g_autofree char *output = NULL;
	int status;

	if (!g_spawn_sync(NULL, (char **)command, environment,
			  G_SPAWN_SEARCH_PATH_FROM_ENVP | G_SPAWN_STDERR_TO_DEV_NULL, NULL, NULL,
			  &output, NULL, &status, NULL) ||
	    status != 0)
		return NULL;
	return g_steal_pointer(&output);
}

struct passwd *__wrap_getpwuid(uid_t uid)
{
	g_autofree char *number = g_strdup_printf("%u", uid);
	g_autofree char *line = output_of((const char *[]){ "getent", "passwd", number, NULL });
	FILE *stream = line ? fmemopen(line, strlen(line), "r") : NULL;

	if (!stream)
		return NULL;
	struct passwd *user = fgetpwent(stream);

	fclose(stream);
	return user;
}

int __wrap_initgroups(const char *user, gid_t group)
{
	g_autofree char *line = output_of((const char *[]){ "id", "-G", "--", user, NULL });
	g_auto(GStrv) words = g_strsplit_set(line ? line : "", " \n", -1);
	g_autoptr(GArray) groups = array_of(gid_t);
	guint64 number;

	g_array_append_val(groups, group);
	for (char **word = words; *word; word++)
		if (g_ascii_string_to_unsigned(*word, 10, 0, UINT32_MAX - 1, &number, NULL) &&
		    number != group)
			g_array_append_vals(groups, &(gid_t){ number }, 1);
	return setgroups(groups->len, (gid_t *)(void *)groups->data);
}

/* Only GLib has these two, for a home folder that we never ask it for. */
int __wrap_getpwnam_r(G_GNUC_UNUSED const char *name, G_GNUC_UNUSED struct passwd *user,
		      G_GNUC_UNUSED char *buffer, G_GNUC_UNUSED size_t bytes, struct passwd **found)
{
	*found = NULL;
	return ENOSYS;
}

int __wrap_getpwuid_r(G_GNUC_UNUSED uid_t uid, G_GNUC_UNUSED struct passwd *user,
		      G_GNUC_UNUSED char *buffer, G_GNUC_UNUSED size_t bytes, struct passwd **found)
{
	*found = NULL;
	return ENOSYS;
}

/* SQLite has it for extensions, and libdw for debuginfod. */
void *__wrap_dlopen(G_GNUC_UNUSED const char *path, G_GNUC_UNUSED int flags)
{
	return NULL;
}

char *__real_setlocale(int category, const char *locale);

/* UTF-8 and ASCII are built in; every other encoding is a shared library. */
char *__wrap_setlocale(int category, const char *locale)
{
	char *name = __real_setlocale(category, locale);

	if (!name || !locale || g_str_equal(nl_langinfo(CODESET), "UTF-8"))
		return name;
	return __real_setlocale(category, "C");
}
