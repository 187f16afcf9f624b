/* Runs the measured durations again in another order. */
#pragma once

#include "pipeline/order.h"

/*
 * Replays steps from all over the recording, and gives the spans of the one of median length. The
 * caller frees them. NULL if a stage runs fragments side by side, which a replay never does.
 */
struct span *replay(const struct pipeline *pipeline, const struct order *order, GError **error);
