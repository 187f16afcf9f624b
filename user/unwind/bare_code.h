/* Rules for code that has no CFI, from its instructions. */
#pragma once

#include "unwind/rule.h"

/* True if the code at the offset returns from a signal handler. Only then is `rule` replaced. */
bool sigreturn_rule(int fd, uint64_t file_offset, struct rule *rule);

/* Leaves the rule unknown unless the instructions settle it. */
void bare_code_rule(int fd, uint64_t file_offset, bool is_return, struct rule *rule);
