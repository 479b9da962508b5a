/* The values of `-o NAME[=VALUE],...`. Tables of OptionSpec drive checking, --help and the docs test.
 *
 * Options are checked once, before any store opens, so the getters cannot fail. Reading is thread-safe. */
#pragma once

#include "backends/model/error.h"

typedef enum OptionType {
    OPTION_FLAG,
    OPTION_TEXT,
    OPTION_TEXTS,   /* text that may be given several times */
    OPTION_PATH,    /* a local path, made absolute when checked; a URL stays as it is */
    OPTION_NUMBER,  /* a whole number, zero or more */
    OPTION_SECONDS, /* a decimal number, zero or more */
    OPTION_CHOICE,  /* one of the words in `value`, which has them as "a|b|c" */
} OptionType;

/* A table ends with an empty entry. */
typedef struct OptionSpec {
    const char *name;
    OptionType type;
    const char *value; /* what --help shows after "=" */
    const char *help;
} OptionSpec;

typedef struct Options Options;

Options *options_new(void);
Options *options_copy(const Options *options);
void options_free(Options *options);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Options, options_free)

/* Adds a comma-separated list, in which a backslash escapes the next character. */
void options_parse(Options *options, const char *list);

/* Adds one value; NULL for a flag. The last one given wins. */
void options_add(Options *options, const char *name, const char *value);

void options_remove(Options *options, const char *name);

/* Fails with EINVAL on a name that none of the NULL-terminated `tables` has, or on a bad value. */
bool options_check(Options *options, const OptionSpec *const *tables, GError **error);

bool options_flag(const Options *options, const char *name);
const char *options_text(const Options *options, const char *name, const char *fallback);
/* Every value, in order, NULL-terminated and borrowed. Never NULL. */
const char *const *options_texts(const Options *options, const char *name);
gint64 options_number(const Options *options, const char *name, gint64 fallback);
int options_milliseconds(const Options *options, const char *name, int fallback_ms);

/* Whether the colon-separated option `name` has `word`, as `with=partition_statistics:grants` has "grants".
 */
bool options_has_word(const Options *options, const char *name, const char *word);

/* Stores in `*password` the first line of `password_file=`, else the password that hive-site.xml named (the
 * option "password", which no table accepts from a command line), else NULL. The caller frees it. */
bool options_password(const Options *options, char **password, GError **error);
