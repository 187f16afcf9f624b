/* What an interrupt costs the thread that it interrupts. */
#pragma once

#include "base/base.h"

/*
 * The time that an interrupt with nothing to do takes on this machine, measured in a millisecond.
 * Tracepoints see only the handler. In a virtual machine, getting there and back takes far longer.
 */
uint32_t measure_interrupt_cost_ns(void);
