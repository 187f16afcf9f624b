/* What the HTML report's script reads. page/model.js describes it. */
#pragma once

#include "diagnosis/diagnosis_json.h"
#include "output/formats.h"

/* The script gets one object with the members of both. Only the second reads the recording. */
json_t *html_summary(const struct report *report);
json_t *html_charts(const struct report *report);
