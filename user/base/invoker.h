/* The user who called sudo: they own our files, and their command runs as them. */
#pragma once

#include <sys/types.h>

#include "base/base.h"

/* False unless we are root by way of sudo. */
bool invoker_ids(uid_t *uid, gid_t *gid);

void invoker_give(int fd);

/* Takes their ids, groups and home, if there is such a user. False, with errno set, if it fails. */
bool invoker_become(void);
