#include "probes/wanted.h"

#include <string.h>

#include "symbols/symbols.h"

#define MAX_COMPARED_BYTES 200
#define CLUE_BYTES 3

/* The colon that ends FILE, as opposed to those of a C++ name. */
static const char *find_separator(const char *text)
{
	const char *colon = strchr(text, ':');

	return colon && colon[1] != ':' ? colon : NULL;
}

struct wanted *wanted_parse(const char *option, const char *text, enum mark_kind kind,
			    GError **error)
{
	bool usdt = g_str_has_prefix(text, "usdt:");
	const char *rest = usdt ? text + strlen("usdt:") : text;
	const char *separator = find_separator(rest);

	if (!*rest || separator == rest || (usdt && !separator) || (separator && !separator[1])) {
		fail_usage(error, "%s %s names no place; write [FILE:]SYMBOL or usdt:PROVIDER:NAME",
			   option, text);
		return NULL;
	}
	struct wanted *wanted = g_new0(struct wanted, 1);

	wanted->option = option;
	wanted->text = g_strdup(text);
	wanted->kind = kind;
	wanted->name = g_strdup(separator ? separator + 1 : rest);
	if (separator)
		*(usdt ? &wanted->provider : &wanted->file) = g_strndup(rest, separator - rest);
	return wanted;
}

void wanted_destroy(struct wanted *wanted)
{
	for (int i = 0; i < MAX_NEAR_MATCHES; i++)
		g_free(wanted->near[i].name);
	g_free(wanted->text);
	g_free(wanted->file);
	g_free(wanted->provider);
	g_free(wanted->name);
	g_free(wanted);
}

bool wanted_in_file(struct wanted *wanted, const char *path)
{
	if (!wanted->file)
		return true;
	g_autofree char *resolved = strchr(wanted->file, '/') ? realpath(wanted->file, NULL) : NULL;
	g_autofree char *name = g_path_get_basename(resolved ? resolved : wanted->file);
	g_autofree char *candidate = g_path_get_basename(path);

	/* `libfoo` and `libfoo.so` both mean libfoo.so.1.2. */
	bool matches = g_str_has_prefix(candidate, name) && strchr(".-", candidate[strlen(name)]);

	wanted->file_seen |= matches;
	return matches;
}

/* Levenshtein's, without regard to case. */
static size_t edit_distance(const char *a, const char *b)
{
	size_t row[MAX_COMPARED_BYTES + 1], length = strnlen(b, MAX_COMPARED_BYTES);

	for (size_t j = 0; j <= length; j++)
		row[j] = j;
	for (; *a; a++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= length; j++) {
			size_t changed =
				diagonal + (g_ascii_tolower(*a) != g_ascii_tolower(b[j - 1]));

			diagonal = row[j];
			row[j] = MIN(changed, MIN(row[j], row[j - 1]) + 1);
		}
	}
	return row[length];
}

static void keep_if_nearer(struct wanted *wanted, const char *name, size_t distance)
{
	struct near_match match = { g_strdup(name), distance };

	for (struct near_match *near = wanted->near;
	     match.name && near < wanted->near + MAX_NEAR_MATCHES; near++) {
		struct near_match displaced = *near;

		if (g_strcmp0(near->name, match.name) == 0)
			break;
		if (near->name && near->distance <= match.distance)
			continue;
		*near = match;
		match = displaced;
	}
	g_free(match.name);
}

static const char *last_word(const char *name)
{
	const char *colon = strrchr(name, ':');

	return colon ? colon + 1 : name;
}

/* Spares us demangling every symbol: a typo seldom spoils both ends of a name. */
static bool may_be_near(const char *word, const char *symbol)
{
	size_t length = strlen(word), clue = MIN(length, CLUE_BYTES);

	return memmem(symbol, strlen(symbol), word, clue) || strstr(symbol, word + length - clue);
}

bool wanted_is_symbol(struct wanted *wanted, const char *symbol)
{
	const char *word = last_word(wanted->name);

	if (wanted->provider ||
	    !(wanted->found ? strstr(symbol, word) != NULL : may_be_near(word, symbol)))
		return false;
	/* These are pieces from the middle of a function. Other clones are whole copies. */
	if (strstr(symbol, ".cold") || strstr(symbol, ".part.") ||
	    (strstr(symbol, "._omp_fn") && !g_str_equal(symbol, wanted->name)))
		return false;
	g_autofree char *name = readable_name(symbol);
	g_autofree char *scoped = g_strconcat("::", wanted->name, NULL);
	g_autofree char *fortran = g_strconcat(wanted->name, "_", NULL);

	name[strcspn(name, ".")] = '\0';
	if (strcmp(symbol, wanted->name) == 0 || strcmp(name, wanted->name) == 0 ||
	    strcmp(name, fortran) == 0 || g_str_has_suffix(name, scoped)) {
		wanted->found = true;
		return true;
	}
	size_t distance = edit_distance(word, last_word(name));

	if (distance <= 1 + strlen(word) / 3 || strcasestr(last_word(name), word))
		keep_if_nearer(wanted, name, distance);
	return false;
}

bool wanted_is_usdt(struct wanted *wanted, const char *provider, const char *name)
{
	if (!wanted->provider)
		return false;
	g_autofree char *text = g_strdup_printf("usdt:%s:%s", provider, name);
	size_t distance = edit_distance(wanted->text, text);
	bool matches = strcmp(wanted->text, text) == 0;

	wanted->found |= matches;
	keep_if_nearer(wanted, text, distance);
	return matches;
}

bool wanted_check(const struct wanted *wanted, GError **error)
{
	if (wanted->found)
		return true;
	if (wanted->file && !wanted->file_seen)
		return fail(error, "%s %s: the target has loaded no file %s; see /proc/PID/maps",
			    wanted->option, wanted->text, wanted->file);
	g_autoptr(GString) near = g_string_new(NULL);

	for (int i = 0; i < MAX_NEAR_MATCHES && wanted->near[i].name; i++)
		g_string_append_printf(near, "%s%s", i ? ", " : "did you mean ",
				       wanted->near[i].name);
	return fail(error, "%s %s: the target has no such %s; %s%s", wanted->option, wanted->text,
		    wanted->provider ? "probe" : "function", near->str,
		    near->len	       ? "?"
		    : wanted->provider ? "readelf -n lists a file's probes"
				       : "it may be inlined or stripped, so pick one that nm "
					 "lists; in Python, use markers");
}
