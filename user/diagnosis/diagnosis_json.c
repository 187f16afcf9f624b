#include "diagnosis/diagnosis_json.h"

#include <math.h>
#include <stddef.h>

#include "base/text.h"

/* Outputs add a few of the integers together. The largest real is the mean of a gauge. */
#define MAX_INTEGER 0x1p60
#define MAX_REAL 0x1p63

enum type {
	TYPE_INTEGER,
	TYPE_REAL,
	TYPE_BOOLEAN,
	TYPE_TEXT,
	TYPE_CHOICE,
	TYPE_OBJECT, /* without a name, its fields are its parent's */
	TYPE_LIST,
};

struct field {
	const char *name;
	enum type type;
	bool optional;	/* null stands for NULL, NO_VALUE, or the choice after the last */
	bool internal;	/* only the cache and the page get it */
	bool unbounded; /* an integer that the target chose, and that is only shown */
	bool left_out;
	size_t offset;
	const struct field *fields; /* of an object, or of a list's one item; ends at END */
	size_t size;		    /* of a list's item, or the number of choices */
	const char *const *choices;
	size_t choice_bytes; /* from one's name to the next's; 0 in a plain array of names */
};

/* Each of these is about a member of the struct that OWNER names at the time. */
#define NAMED(key, member, kind, ...)                                                              \
	{                                                                                          \
		.name = (key), .type = (kind), .offset = offsetof(OWNER, member), __VA_ARGS__      \
	}
#define AT(member, ...) NAMED(#member, member, __VA_ARGS__)
#define INTEGER(member) AT(member, TYPE_INTEGER)
#define ANY_INTEGER(member) AT(member, TYPE_INTEGER, .unbounded = true)
#define REAL(member) AT(member, TYPE_REAL)
#define BOOLEAN(member) AT(member, TYPE_BOOLEAN)
#define TEXT(member) AT(member, TYPE_TEXT)
#define OPTIONAL(member) AT(member, TYPE_TEXT, .optional = true)
#define CHOICE(member, names)                                                                      \
	AT(member, TYPE_CHOICE, .size = G_N_ELEMENTS(names), .choices = (names))
#define CAUSE(member, ...)                                                                         \
	AT(member, TYPE_CHOICE, .size = CAUSE_COUNT, .choices = &causes[0].name,                   \
	   .choice_bytes = sizeof(struct cause_row), __VA_ARGS__)
#define OBJECT(member, table) AT(member, TYPE_OBJECT, .fields = (table))
#define INLINE(member, table)                                                                      \
	{                                                                                          \
		"", TYPE_OBJECT, .offset = offsetof(OWNER, member), .fields = (table)              \
	}
#define LIST(member, item)                                                                         \
	AT(member, TYPE_LIST,                                                                      \
	   .fields = &(const struct field){ .type = TYPE_OBJECT, .fields = item##_fields },        \
	   .size = sizeof(struct item))
#define TEXTS(member, ...)                                                                         \
	AT(member, TYPE_LIST, .fields = &(const struct field){ .type = TYPE_TEXT },                \
	   .size = sizeof(char *), __VA_ARGS__)
#define END                                                                                        \
	{                                                                                          \
		0                                                                                  \
	}

/* clang-format off */
#define OWNER struct run_summary
static const struct field run_fields[] = {
	TEXT(host), INTEGER(hosts), TEXT(kernel), TEXT(target), INTEGER(cpus), INTEGER(frequency_hz),
	TEXT(order), TEXT(step_option), BOOLEAN(wall), INTEGER(duration_ns), INTEGER(window_ns),
	INTEGER(own_cpu_ns), BOOLEAN(finished), BOOLEAN(whole_machine), OPTIONAL(event),
	INTEGER(event_period), END };
#undef OWNER
#define OWNER struct losses
static const struct field losses_fields[] = { INTEGER(ring_full), INTEGER(unread), END };
#undef OWNER
#define OWNER struct sample_totals
static const struct field samples_fields[] = {
	INTEGER(taken), INTEGER(kept), INTEGER(lost), INTEGER(complete), INTEGER(dealt),
	INTEGER(without_stack), INTEGER(lost_mappings),
	OBJECT(lost_by_reason, losses_fields), END };
#undef OWNER
#define OWNER struct times
static const struct field times_fields[] = {
	INTEGER(samples), INTEGER(running_ns), INTEGER(runnable_ns), INTEGER(blocked_ns), END };
#undef OWNER
#define OWNER struct place
static const struct field place_fields[] = {
	TEXT(host), INTEGER(cpu), INTEGER(pid), INTEGER(tid), TEXT(name),
	AT(rank, TYPE_INTEGER, .optional = true), END };
#undef OWNER
#define OWNER struct thread_summary
static const struct field thread_summary_fields[] = {
	INLINE(place, place_fields), INLINE(times, times_fields), INTEGER(waiting_ns), INTEGER(steps),
	INTEGER(steps_ns), INTEGER(last_ns), AT(useful, TYPE_REAL, .optional = true), END };
#undef OWNER
#define OWNER struct cpu_summary
static const struct field cpu_summary_fields[] = {
	TEXT(host), INTEGER(cpu), INLINE(times, times_fields), INTEGER(steps), INTEGER(late_ns), END };
#undef OWNER
#define OWNER struct step_bin
static const struct field step_bin_fields[] = {
	ANY_INTEGER(first), ANY_INTEGER(last), INTEGER(count), INTEGER(workers), INTEGER(total_ns),
	INTEGER(max_ns), INLINE(times, times_fields), INTEGER(waiting_ns), END };
#undef OWNER
#define OWNER struct step_summary
static const struct field steps_fields[] = {
	CHOICE(source, step_source_names), INTEGER(count), INTEGER(median_ns), INTEGER(p10_ns),
	INTEGER(p90_ns), INTEGER(p99_ns), INTEGER(max_ns), INTEGER(total_ns), INTEGER(workers),
	CHOICE(pattern, pattern_names), REAL(waiting), REAL(serial), REAL(seen), INTEGER(left_out),
	BOOLEAN(barriers_seen), REAL(steal), BOOLEAN(iterations), LIST(series, step_bin), END };
#undef OWNER
#define OWNER struct site_summary
static const struct field site_summary_fields[] = {
	TEXT(name), CHOICE(source, step_source_names), INTEGER(team), INTEGER(workers), INTEGER(steps),
	INTEGER(median_ns), INTEGER(total_ns), INTEGER(lost_ns), INTEGER(serial_ns), END };
#undef OWNER
#define OWNER struct parts
#define PART(id, text, state, shown) { .name = text "_ns", .type = TYPE_INTEGER,                   \
	.offset = offsetof(OWNER, ns[PART_##id]), .left_out = PART_##id != PART_##shown },
static const struct field parts_fields[] = { EACH_PART(PART) END };
#undef OWNER
#define OWNER struct straggler
static const struct field straggler_fields[] = {
	CHOICE(kind, kind_names), INLINE(place, place_fields), CAUSE(cause),
	NAMED("culprit", delayed_by, TYPE_TEXT, .optional = true),
	NAMED("culprit_pid", delayed_by_pid, TYPE_INTEGER),
	NAMED("culprit_tid", delayed_by_tid, TYPE_INTEGER),
	NAMED("culprit_role", delayed_by_role, TYPE_CHOICE, .size = ROLE_COUNT,
	      .choices = task_role_names),
	CHOICE(pattern, pattern_names), OPTIONAL(site), INTEGER(steps), INTEGER(late_ns),
	OBJECT(excess, parts_fields), INTEGER(excess_ns), BOOLEAN(everywhere),
	OBJECT(parts, parts_fields), REAL(saving), TEXTS(functions), INTEGER(samples), TEXTS(stack),
	REAL(shared_saving), CHOICE(among, among_names), REAL(instructions), REAL(cycles), TEXT(text),
	END };
#undef OWNER
#define OWNER struct slow_step
static const struct field slow_step_fields[] = {
	ANY_INTEGER(step), INTEGER(duration_ns), INLINE(place, place_fields),
	CAUSE(cause), INTEGER(late_ns), END };
#undef OWNER
#define OWNER struct slow_steps
static const struct field slow_steps_fields[] = {
	INTEGER(count), REAL(saving), CAUSE(cause), TEXTS(functions), INTEGER(samples),
	LIST(slowest, slow_step), END };
#undef OWNER
#define OWNER struct function_summary
static const struct field function_summary_fields[] = {
	TEXT(name), TEXT(module), INTEGER(self), INTEGER(total), INTEGER(waiting), OPTIONAL(call),
	END };
#undef OWNER
#define OWNER struct call_path
static const struct field call_path_fields[] = {
	TEXTS(frames), INTEGER(depth), INTEGER(self), INTEGER(total), END };
#undef OWNER
#define OWNER struct path_function
static const struct field path_function_fields[] = {
	TEXT(name), TEXT(module), REAL(path), REAL(samples), BOOLEAN(asleep), END };
#undef OWNER
#define OWNER struct path_summary
static const struct field path_fields[] = {
	CHOICE(trust, path_trust_names), INTEGER(samples), REAL(asleep),
	LIST(functions, path_function), END };
#undef OWNER
#define OWNER struct blocking
static const struct field blocking_fields[] = {
	BOOLEAN(notable), REAL(share), OPTIONAL(function), OPTIONAL(call), END };
#undef OWNER
#define OWNER struct blind_spot
static const struct field blind_spot_fields[] = {
	TEXT(module), INTEGER(samples), INTEGER(waiting), END };
#undef OWNER
#define OWNER struct input
static const struct field input_fields[] = {
	INLINE(place, place_fields), BOOLEAN(starved), INTEGER(blocked_ns), REAL(share),
	INTEGER(waits), INTEGER(mean_bytes), OPTIONAL(feeder), INTEGER(feeder_pid),
	INTEGER(feeder_tid), END };
#undef OWNER
#define OWNER struct ring_levels
static const struct field rings_fields[] = {
	INTEGER(mean_bytes), INTEGER(peak_bytes), INTEGER(size_bytes), END };
#undef OWNER
#define OWNER struct levels
static const struct field levels_fields[] = {
	INTEGER(readings), ANY_INTEGER(min), REAL(mean), ANY_INTEGER(max), END };
#undef OWNER
#define OWNER struct gauge_bin
static const struct field gauge_bin_fields[] = {
	INLINE(levels, levels_fields), NAMED("dry_steps", empty_steps, TYPE_INTEGER),
	END };
#undef OWNER
#define OWNER struct gauge
static const struct field gauge_fields[] = {
	TEXT(name), TEXT(label), INLINE(levels, levels_fields), INTEGER(steps), NAMED("dry_steps", empty_steps, TYPE_INTEGER),
	NAMED("dry", empty, TYPE_REAL),
	INTEGER(slow_steps), NAMED("slow_dry_steps", slow_empty_steps, TYPE_INTEGER),
	OBJECT(worker, place_fields),
	BOOLEAN(starves), NAMED("dry_ns", empty_ns, TYPE_INTEGER),
	NAMED("fed_ns", filled_ns, TYPE_INTEGER),
	INTEGER(lost_ns), REAL(saving),
	LIST(series, gauge_bin), END };
#undef OWNER
#define OWNER struct suggestion
static const struct field suggestion_fields[] = {
	TEXT(rule), TEXT(text), TEXT(evidence), TEXT(action), END };
#undef OWNER
#define OWNER struct finding
static const struct field finding_fields[] = {
	CHOICE(kind, finding_kind_names), CAUSE(cause, .optional = true),
	CHOICE(evidence, evidence_names),
	NAMED("host", place.host, TYPE_TEXT, .optional = true),
	NAMED("cpu", place.cpu, TYPE_INTEGER, .optional = true),
	NAMED("tid", place.tid, TYPE_INTEGER, .optional = true),
	NAMED("rank", place.rank, TYPE_INTEGER, .optional = true),
	NAMED("name", place.name, TYPE_TEXT, .optional = true),
	TEXTS(functions), REAL(saving), AT(shared_saving, TYPE_REAL, .optional = true), TEXT(text),
	NAMED("action", suggestion.action, TYPE_TEXT),
	NAMED("rule", suggestion.rule, TYPE_TEXT, .optional = true, .internal = true),
	NAMED("advice", suggestion.text, TYPE_TEXT, .internal = true),
	TEXTS(details, .internal = true),
	AT(follows, TYPE_CHOICE, .size = KIND_COUNT, .choices = kind_names, .internal = true),
	AT(subject, TYPE_TEXT, .internal = true), AT(threshold, TYPE_REAL, .internal = true), END };
#undef OWNER
#define OWNER struct efficiency
#define LOSS(id, text, phrase) { .name = (text), .type = TYPE_REAL, .offset = LOSS_##id * sizeof(double) },
static const struct field lost_fields[] = { EACH_LOSS(LOSS) END };
static const struct field efficiency_fields[] = {
	INTEGER(workers), REAL(useful), REAL(load_balance), OBJECT(lost, lost_fields), INTEGER(cpus),
	CHOICE(evidence, evidence_names), OPTIONAL(program), INTEGER(startup_ns), INTEGER(steady_ns),
	INTEGER(shutdown_ns), END };
#undef OWNER
#define OWNER struct caveat
static const struct field caveat_fields[] = {
	TEXT(kind), TEXT(text), AT(of_verdict, TYPE_BOOLEAN, .internal = true),
	AT(of_steps, TYPE_BOOLEAN, .internal = true), END };
#undef OWNER
#define OWNER struct stage_summary
static const struct field stage_summary_fields[] = {
	INTEGER(stage), INTEGER(busy_ns), REAL(idle), END };
#undef OWNER
#define OWNER struct fragment_summary
static const struct field fragment_summary_fields[] = {
	TEXT(name), INTEGER(stage), INTEGER(count), INTEGER(mean_ns), INTEGER(total_ns),
	INTEGER(critical_ns), END };
#undef OWNER
#define OWNER struct fragment_span
static const struct field fragment_span_fields[] = {
	TEXT(name), INTEGER(stage), INTEGER(microbatch), INTEGER(begin_ns), INTEGER(end_ns),
	BOOLEAN(critical), END };
#undef OWNER
#define OWNER struct pipeline_summary
static const struct field pipeline_fields[] = {
	OPTIONAL(host), INTEGER(steps), INTEGER(left_out), BOOLEAN(truncated),
	ANY_INTEGER(typical_step), INTEGER(microbatches), INTEGER(step_ns), INTEGER(outside_ns),
	REAL(bubble), INTEGER(peak_in_flight), LIST(stages, stage_summary),
	LIST(fragments, fragment_summary), TEXTS(critical_path), LIST(timeline, fragment_span), END };
#undef OWNER
#define OWNER struct coverage
static const struct field coverage_fields[] = { BOOLEAN(complete), REAL(steps), REAL(samples), END };
#undef OWNER
#define OWNER struct diagnosis
static const struct field diagnosis_fields[] = {
	BOOLEAN(cached), OBJECT(coverage, coverage_fields), TEXT(verdict), OPTIONAL(caveat),
	LIST(findings, finding), OBJECT(efficiency, efficiency_fields), LIST(caveats, caveat),
	OBJECT(run, run_fields),
	OBJECT(samples, samples_fields), INTEGER(selected_samples),
	LIST(stragglers, straggler), LIST(suggestions, suggestion),
	LIST(inputs, input), OBJECT(blocking, blocking_fields), OBJECT(rings, rings_fields),
	LIST(threads, thread_summary), LIST(cpus, cpu_summary),
	LIST(sites, site_summary), OBJECT(slow_steps, slow_steps_fields),
	LIST(functions, function_summary), LIST(call_paths, call_path),
	LIST(off_cpu, function_summary), OBJECT(path, path_fields),
	LIST(gauges, gauge), INTEGER(fragment_marks_skipped), INTEGER(readings_skipped),
	INTEGER(lost_marks),
	OBJECT(pipeline, pipeline_fields),
	LIST(unnamed, blind_spot), OBJECT(steps, steps_fields),
	END };
/* clang-format on */

/* NOLINTBEGIN(misc-no-recursion): as deep as the tables above nest, whatever the input */

static const char *choice_name(const struct field *field, int choice)
{
	return *(const char *const *)((const char *)field->choices +
				      choice * (field->choice_bytes ?: sizeof(char *)));
}

static bool is_null(const struct field *field, const void *value)
{
	switch (field->type) {
	case TYPE_INTEGER:
		return field->optional && *(const int64_t *)value == NO_VALUE;
	case TYPE_REAL:
		return field->optional && *(const double *)value == NO_VALUE;
	case TYPE_TEXT:
		return !*(char *const *)value;
	case TYPE_CHOICE:
		return (size_t) * (const int *)value == field->size;
	default:
		return false;
	}
}

static json_t *write_value(const struct field *field, const void *value, bool internal);

static json_t *write_fields(json_t *object, const struct field *fields, const void *owner,
			    bool internal)
{
	for (const struct field *field = fields; field->name; field++) {
		const void *value = (const char *)owner + field->offset;

		if (field->left_out)
			continue;
		if (!*field->name)
			write_fields(object, field->fields, value, internal);
		else if (internal || !field->internal)
			json_object_set_new(object, field->name,
					    write_value(field, value, internal));
	}
	return object;
}

static json_t *write_list(const struct field *field, const GArray *items, bool internal)
{
	json_t *list = json_array();

	for (size_t i = 0; i < items->len; i++)
		json_array_append_new(
			list, write_value(field->fields, items->data + i * field->size, internal));
	return list;
}

static json_t *write_value(const struct field *field, const void *value, bool internal)
{
	if (is_null(field, value))
		return json_null();
	switch (field->type) {
	case TYPE_INTEGER:
		return json_integer(*(const int64_t *)value);
	case TYPE_REAL:
		return json_real(*(const double *)value);
	case TYPE_BOOLEAN:
		return json_boolean(*(const bool *)value);
	case TYPE_TEXT:
		return json_string(*(char *const *)value);
	case TYPE_CHOICE:
		return json_string(choice_name(field, *(const int *)value));
	case TYPE_OBJECT:
		return write_fields(json_object(), field->fields, value, internal);
	default:
		return write_list(field, *(GArray *const *)value, internal);
	}
}

static bool read_value(struct diagnosis *diagnosis, const struct field *field, const json_t *json,
		       void *value);

static bool read_fields(struct diagnosis *diagnosis, const struct field *fields,
			const json_t *object, void *owner)
{
	for (const struct field *field = fields; field->name; field++)
		if (!field->left_out &&
		    !read_value(diagnosis, field,
				*field->name ? json_object_get(object, field->name) : object,
				(char *)owner + field->offset))
			return false;
	return true;
}

static bool read_list(struct diagnosis *diagnosis, const struct field *field, const json_t *list,
		      GArray *items)
{
	for (size_t i = 0; i < json_array_size(list); i++)
		if (!read_value(diagnosis, field->fields, json_array_get(list, i),
				g_array_set_size(items, i + 1)->data + i * field->size))
			return false;
	return json_is_array(list);
}

static const char *read_text(struct diagnosis *diagnosis, const json_t *json)
{
	g_autofree char *clean =
		json_is_string(json) ? text_clean(json_string_value(json), -1) : NULL;

	return diagnosis_text(diagnosis, clean);
}

static bool read_choice(const struct field *field, const json_t *json, int *choice)
{
	for (*choice = 0; (size_t)*choice < field->size; ++*choice)
		if (g_strcmp0(json_string_value(json), choice_name(field, *choice)) == 0)
			return true;
	return field->optional && json_is_null(json);
}

/* False unless the value is one that outputs can show. */
static bool read_value(struct diagnosis *diagnosis, const struct field *field, const json_t *json,
		       void *value)
{
	bool null = field->optional && json_is_null(json);

	switch (field->type) {
	case TYPE_INTEGER:
		*(int64_t *)value = null ? NO_VALUE : json_integer_value(json);
		return null || (json_is_integer(json) &&
				(field->unbounded || fabs(json_number_value(json)) <= MAX_INTEGER));
	case TYPE_REAL:
		*(double *)value = null ? NO_VALUE : json_number_value(json);
		return null || (json_is_number(json) && fabs(json_number_value(json)) <= MAX_REAL);
	case TYPE_BOOLEAN:
		*(bool *)value = json_is_true(json);
		return json_is_boolean(json);
	case TYPE_TEXT:
		*(const char **)value = read_text(diagnosis, json);
		return null || json_is_string(json);
	case TYPE_CHOICE:
		return read_choice(field, json, value);
	case TYPE_OBJECT:
		return read_fields(diagnosis, field->fields, json, value);
	default:
		*(GArray **)value = diagnosis_array(diagnosis, field->size);
		return read_list(diagnosis, field, json, *(GArray **)value);
	}
}

/* NOLINTEND(misc-no-recursion) */

struct diagnosis *diagnosis_from_json(const json_t *json)
{
	g_autoptr(diagnosis_t) diagnosis = diagnosis_create();

	return read_fields(diagnosis, diagnosis_fields, json, diagnosis)
		       ? g_steal_pointer(&diagnosis)
		       : NULL;
}

static json_t *write_diagnosis(const struct diagnosis *diagnosis, bool internal)
{
	return write_fields(json_pack("{si}", "version", JSON_REPORT_VERSION), diagnosis_fields,
			    diagnosis, internal);
}

json_t *diagnosis_to_json(const struct diagnosis *diagnosis)
{
	return write_diagnosis(diagnosis, false);
}

json_t *diagnosis_to_full_json(const struct diagnosis *diagnosis)
{
	return write_diagnosis(diagnosis, true);
}

json_t *findings_to_json(const GArray *findings)
{
	return write_list(&(struct field)LIST(findings, finding), findings, false);
}

json_t *caveats_to_json(const GArray *caveats)
{
	return write_list(&(struct field)LIST(caveats, caveat), caveats, false);
}

json_t *efficiency_to_json(const struct efficiency *efficiency)
{
	return write_fields(json_object(), efficiency_fields, efficiency, false);
}
