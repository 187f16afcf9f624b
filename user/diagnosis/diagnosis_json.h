/* A diagnosis as JSON. One table of fields gives both the JSON report and the way back from it. */
#pragma once

#include <jansson.h>

#include "diagnosis/diagnosis.h"

#define JSON_REPORT_VERSION 1

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

json_t *diagnosis_to_json(const struct diagnosis *diagnosis);
json_t *findings_to_json(const GArray *findings);
json_t *caveats_to_json(const GArray *caveats);
json_t *efficiency_to_json(const struct efficiency *efficiency);

/* With the fields that other outputs need and the JSON report leaves out. */
json_t *diagnosis_to_full_json(const struct diagnosis *diagnosis);

/* Reads full JSON. NULL if a field is missing, of another type or out of range. */
struct diagnosis *diagnosis_from_json(const json_t *json);
