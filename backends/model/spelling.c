#include "backends/model/spelling.h"

#include <stdlib.h>

static bool is_one_of(Span text, const char *const *words)
{
    for (; *words; words++)
        if (span_is(span_trim(text), *words))
            return true;
    return false;
}

#define IS_ONE_OF(text, ...) is_one_of(text, (const char *const[]){__VA_ARGS__, NULL})

bool spelling_is_null(Span text)
{
    return IS_ONE_OF(text, "", "null", "\\N", "NA", "N/A", "#N/A", "none", "-");
}

char *spelling_of_boolean(Span text, const char **why)
{
    *why = " (write true or false)";
    if (IS_ONE_OF(text, "1", "t", "y", "yes", "on"))
        return g_strdup("true");
    return IS_ONE_OF(text, "0", "f", "n", "no", "off") ? g_strdup("false") : NULL;
}

/* A pattern that is compiled at its first use. */
typedef struct Pattern {
    const char *text;
    GRegex *regex;
} Pattern;

/* The groups of a match, or NULL. The strings of those that took no part are empty. */
static GStrv match(Pattern *pattern, const char *text)
{
    if (g_once_init_enter(&pattern->regex))
        g_once_init_leave(&pattern->regex, g_regex_new(pattern->text, G_REGEX_CASELESS, 0, NULL));
    g_autoptr(GMatchInfo) info = NULL;
    if (!g_regex_match(pattern->regex, text, 0, &info))
        return NULL;
    int count = g_regex_get_capture_count(pattern->regex) + 1;
    GStrv groups = g_new0(char *, count + 1);
    for (int i = 0; i < count; i++)
        groups[i] = i < g_match_info_get_match_count(info) ? g_match_info_fetch(info, i) : g_strdup("");
    return groups;
}

/* With ordinary blanks, signs and digits for their typographic kin; NULL if it is no short text. */
static char *tidy(Span text)
{
    if (text.length > 100 || !g_utf8_validate_len(text.start, text.length, NULL))
        return NULL;
    g_autofree char *composed = g_utf8_normalize(text.start, (gssize)text.length, G_NORMALIZE_NFKC);
    GString *plain = g_string_new(g_strstrip(composed));
    g_string_replace(plain, "\u2212", "-", 0);
    g_string_replace(plain, "\u2019", "'", 0);
    return g_string_free(plain, FALSE);
}

char *spelling_of_number(Span text, bool whole, const char **why)
{
    enum { SIGN = 1, DIGITS, GROUPER, POINT, FRACTION, END };
    static Pattern number = {.text = "^([-+(]?)([1-9][0-9]{0,2}([,. '_])(?:[0-9]{2,3}\\3)*[0-9]{3}|[0-9]+)"
                                     "(?:(?!\\3)([.,])([0-9]+(?:e[-+]?[0-9]+)?))?([-)]?)$"};
    g_autofree char *tidied = tidy(text);
    g_auto(GStrv) part = tidied ? match(&number, tidied) : NULL;
    *why = " (write a plain number, such as -1234.5)";
    if (!part || (*part[SIGN] == '(') != (*part[END] == ')') || (*part[END] == '-' && *part[SIGN]))
        return NULL;
    if (!whole && *part[GROUPER] == ',' && !*part[POINT] &&
        strchr(part[DIGITS], ',') == strrchr(part[DIGITS], ',')) {
        *why = ": its comma may mark thousands or decimals (write 1234 or 1.234)";
        return NULL;
    }
    GString *plain = g_string_new(*part[SIGN] == '-' || *part[END] ? "-" : "");
    g_string_append(plain, part[DIGITS]);
    if (*part[GROUPER])
        g_string_replace(plain, part[GROUPER], "", 0);
    if (*part[POINT])
        g_string_append_printf(plain, ".%s", part[FRACTION]);
    return g_string_free(plain, FALSE);
}

static int number_of(const char *digits)
{
    return (int)strtol(digits, NULL, 10);
}

/* 0 if it is no month's name or the start of one. */
static int month_of(const char *word)
{
    static const char *const names[] = {"january",   "february", "march",    "april",
                                        "may",       "june",     "july",     "august",
                                        "september", "october",  "november", "december"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (g_ascii_strncasecmp(word, names[i], strlen(word)) == 0)
            return (int)i + 1;
    return number_of(word);
}

static char *spell_date(const char *text, const char **why)
{
    static Pattern year_first = {.text = "^(?|([0-9]{4})[-/. ]([0-9]{1,2}|[a-z]{3,})[-/. ]([0-9]{1,2})|"
                                         "([12][0-9]{3})([0-9]{2})([0-9]{2}))$"};
    static Pattern year_last = {.text = "^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
                                        "([0-9]{1,2}|[a-z]{3,})(?:st|nd|rd|th)?([-/. ]) ?"
                                        "([0-9]{1,2}|[a-z]{3,})(?:st|nd|rd|th)?[-/., ] ?([0-9]{4})$"};
    g_auto(GStrv) part = match(&year_first, text);
    if (part)
        return g_strdup_printf("%s-%d-%s", part[1], month_of(part[2]), part[3]);
    if (!(part = match(&year_last, text)))
        return NULL;
    int first = month_of(part[1]), second = month_of(part[3]);
    bool named = g_ascii_isalpha(*part[1]) || g_ascii_isalpha(*part[3]);
    /* With dots the day comes first everywhere. */
    if (!named && *part[2] != '.' && first <= 12 && second <= 12 && first != second) {
        *why = ": either number may be the month (write it as 2024-01-31)";
        return NULL;
    }
    bool month_first = g_ascii_isalpha(*part[1]) || (!named && second > 12);
    return g_strdup_printf("%s-%d-%d", part[4], month_first ? first : second, month_first ? second : first);
}

char *spelling_of_time(Span text, const char **why)
{
    enum { DATE = 1, HOUR, REST, HALF, ZONE };
    static Pattern moment = {.text = "^(.+?)(?:(?:,? +|T)([0-9]{1,2})(:[0-9:.]+) ?([ap]m)?(.*))?$"};
    g_autofree char *tidied = tidy(text);
    g_auto(GStrv) part = tidied ? match(&moment, tidied) : NULL;
    *why = " (write it as 2024-01-31 or 2024-01-31 23:59:00)";
    g_autofree char *date = part ? spell_date(part[DATE], why) : NULL;
    if (!date || !*part[HOUR])
        return g_steal_pointer(&date);
    int hour = number_of(part[HOUR]);
    if (*part[HALF] && hour <= 12)
        hour = hour % 12 + (g_ascii_tolower(*part[HALF]) == 'p' ? 12 : 0);
    return g_strdup_printf("%s %d%s%s", date, hour, part[REST], part[ZONE]);
}
