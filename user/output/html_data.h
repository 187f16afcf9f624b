/* What the HTML report's script reads. page/model.js describes it. */
#pragma once

#include "diagnosis/diagnosis_json.h"
#include "output/formats.h"

json_t *html_data(const struct report *report);
