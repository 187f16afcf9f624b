#include "recording/shares.h"

#include <string.h>

/* With a sign and a comma. */
#define MAX_NUMBER_BYTES 21

/* Longer ones need not fit in 64 bits. */
#define MAX_DIGITS 18

/* All columns but the first, which is the step. */
#define FIELDS (tables[TABLE_share].columns + 1)
#define FIELD_COUNT (tables[TABLE_share].column_count - 1)

static bool is_arrival(const struct column *column)
{
	return column->offset == offsetof(struct share_row, arrive_ns);
}

char *shares_fields(void)
{
	GString *names = g_string_new(NULL);

	for (int i = 0; i < FIELD_COUNT; i++)
		g_string_append_printf(names, "%s%s", i ? "," : "", FIELDS[i].name);
	return g_string_free(names, false);
}

void shares_add_view(GString *sql)
{
	g_string_append(sql, "CREATE VIEW shares AS SELECT steps.id AS step");
	for (int i = 0; i < FIELD_COUNT; i++)
		g_string_append_printf(sql, ", %sifnull(json_extract(value, '$[%d]'), 0) AS %s",
				       is_arrival(&FIELDS[i]) ? "start_ns + " : "", i,
				       FIELDS[i].name);
	g_string_append(sql, " FROM steps, json_each(steps.shares);");
}

/* printf would take longer than all the rest of a step. */
static char *put_number(char *at, int64_t number)
{
	uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;

	if (number < 0)
		*at++ = '-';
	for (uint64_t power = 10; rest >= power; power *= 10)
		at++;
	char *end = ++at;

	do
		*--at = (char)('0' + rest % 10);
	while (rest /= 10);
	return end;
}

static char *put_share(char *at, int64_t start_ns, const struct share_row *share)
{
	const struct column *fields = FIELDS, *fields_end = FIELDS + FIELD_COUNT;
	char *end = at + 1;

	*at++ = '[';
	for (const struct column *field = fields; field < fields_end; field++) {
		int64_t number = column_number(field, share) - (is_arrival(field) ? start_ns : 0);

		if (number)
			end = at = put_number(at, number);
		else
			*at++ = '0';
		*at++ = ',';
	}
	*end++ = ']';
	return end;
}

void shares_pack(GString *text, int64_t start_ns, const struct share_row *shares, size_t count)
{
	size_t length = text->len;

	g_string_set_size(text, length + 2 + count * (3 + (size_t)FIELD_COUNT * MAX_NUMBER_BYTES));
	char *at = text->str + length;

	*at++ = '[';
	for (size_t i = 0; i < count; i++) {
		if (i && shares[i].thread == shares[i - 1].thread)
			continue;
		if (i)
			*at++ = ',';
		at = put_share(at, start_ns, &shares[i]);
	}
	*at++ = ']';
	g_string_truncate(text, at - text->str);
}

void unpacker_init(struct unpacker *unpacker, const char *fields)
{
	g_auto(GStrv) names = g_strsplit(fields, ",", MAX_SHARE_FIELDS);

	*unpacker = (struct unpacker){ 0 };
	for (int place = 0; names[place]; place++)
		for (int i = 0; i < FIELD_COUNT; i++)
			if (g_str_equal(names[place], FIELDS[i].name))
				unpacker->columns[place] = &FIELDS[i];
}

static bool take(struct unpacker *unpacker, char expected)
{
	bool found = *unpacker->at == expected;

	unpacker->at += found;
	return found;
}

void unpacker_begin(struct unpacker *unpacker, int64_t step, int64_t start_ns, const char *text)
{
	unpacker->at = text && strcmp(text, "[]") != 0 ? text : NULL;
	unpacker->step = step;
	unpacker->start_ns = CLAMP(start_ns, 0, INT64_MAX / 4);
	unpacker->last_thread = -1;
	if (unpacker->at && !take(unpacker, '['))
		unpacker->damaged = true;
}

/* Returns the end of the number, or NULL if there is none. */
static const char *take_number(const char *at, int64_t *number)
{
	bool negative = *at == '-';
	const char *first = at += negative;
	uint64_t size = 0;

	for (unsigned digit; (digit = (unsigned)*at - '0') <= 9; at++)
		size = size * 10 + digit;
	*number = (int64_t)(negative ? -size : size);
	return at > first && at - first <= MAX_DIGITS ? at : NULL;
}

/* A report on many workers does this millions of times, so it keeps its place in a register. */
static bool take_share(struct unpacker *unpacker, struct share_row *share)
{
	const char *at = unpacker->at;

	*share = (struct share_row){ .step = unpacker->step, .arrive_ns = unpacker->start_ns };
	if (*at++ != '[')
		return false;
	for (size_t place = 0; *at != ']'; place++) {
		const struct column *column =
			place < MAX_SHARE_FIELDS ? unpacker->columns[place] : NULL;
		int64_t number;

		if ((place && *at++ != ',') || !(at = take_number(at, &number)))
			return false;
		if (column && number)
			column_set_number(column, share,
					  number + (is_arrival(column) ? unpacker->start_ns : 0));
	}
	unpacker->at = at + 1;
	return true;
}

bool unpacker_next(struct unpacker *unpacker, struct share_row *share)
{
	if (!unpacker->at || unpacker->damaged)
		return false;
	/* With each thread there once, a step takes no more memory than the threads do. */
	unpacker->damaged = !take_share(unpacker, share) || share->thread <= unpacker->last_thread;
	unpacker->last_thread = share->thread;
	if (take(unpacker, ']'))
		unpacker->at = NULL;
	else if (!take(unpacker, ','))
		unpacker->damaged = true;
	return !unpacker->damaged;
}
