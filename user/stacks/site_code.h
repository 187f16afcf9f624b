/* What the instructions at an address show. */
#pragma once

#include "base/frame.h"
#include "machine/spin_loop.h"

struct site_code {
	bool is_read;
	bool is_return;
	enum spin spin;	      /* at a return address: if the call only lets time pass */
	struct frame *callee; /* what that call names, which may have jumped elsewhere; or NULL */
};
