/* Records and fields, and where in a file the header is. */
#include "backends/formats/csv.h"

enum { MAX_TITLE_LINES = 10 };

static const char *skip_blanks(const char *at, const char *end)
{
    while (at < end && *at == ' ')
        at++;
    return at;
}

/* The closing quote of a field whose text starts at `at`, or NULL. */
static const char *find_closing_quote(const char *at, const char *end, size_t *lines)
{
    for (; at < end; at++) {
        *lines += *at == '\n';
        if (*at == '"' && (at + 1 == end || *++at != '"'))
            return *at == '"' ? at : at - 1;
    }
    return NULL;
}

CsvSplit csv_split(const CsvDialect *dialect, Span *input, bool at_end, GArray *fields, size_t *lines)
{
    const char *at = input->start, *end = at + input->length;
    size_t spanned = 1;
    for (g_array_set_size(fields, 0);; at++) {
        const char *start = dialect->padded ? skip_blanks(at, end) : at;
        CsvField field = {.quoted = start < end && *start == '"'};
        if (field.quoted) {
            if (!(at = find_closing_quote(++start, end, &spanned)))
                return CSV_INCOMPLETE;
            field.text = (Span){start, (size_t)(at - start)};
            at = skip_blanks(at + 1, end);
        } else {
            while (at < end && *at != dialect->separator && *at != '\n' && *at != '\r')
                at++;
            field.text = (Span){start, (size_t)(at - start)};
            field.text = dialect->padded ? span_trim(field.text) : field.text;
        }
        g_array_append_val(fields, field);
        if (at == end || *at != dialect->separator)
            break;
    }
    if (!at_end && (at == end || (*at == '\r' && at + 1 == end)))
        return CSV_INCOMPLETE;
    if (at < end && *at != '\n' && *at != '\r')
        return CSV_STRAY_QUOTE;
    at += at < end && *at == '\r';
    at += at < end && *at == '\n';
    *input = (Span){at, (size_t)(end - at)};
    *lines += spanned;
    return CSV_RECORD;
}

size_t csv_count_filled(const GArray *fields)
{
    size_t count = 0;
    for (guint i = 0; i < fields->len; i++)
        count += span_trim(g_array_index(fields, CsvField, i).text).length > 0;
    return count;
}

bool csv_is_formula(Span text)
{
    while (text.length && text.start[0] == '\'')
        text = span_after(text, 1);
    double number;
    return text.length > 1 && text.start[0] && strchr("=+-@\t\r", text.start[0]) &&
           !(g_ascii_isdigit(text.start[1]) && scalar_parse_double(text, &number));
}

Span csv_field_text(const CsvField *field, bool verbatim, GString *room)
{
    Span text = field->text;
    if (field->quoted && memchr(text.start, '"', text.length)) {
        g_string_truncate(room, 0);
        for (size_t i = 0; i < text.length; i += text.start[i] == '"' ? 2 : 1)
            g_string_append_c(room, text.start[i]);
        text = span_of_string(room);
    }
    return !verbatim && span_starts_with(text, "'") && csv_is_formula(text) ? span_after(text, 1) : text;
}

/* One of the first records, split at the separator that makes most sense of it. */
typedef struct Candidate {
    Span from;
    size_t lines; /* before it */
    CsvDialect dialect;
    size_t width;
    size_t filled;
    size_t known;   /* fields that name a column */
    bool set_apart; /* a blank line is before it */
} Candidate;

static void judge(const RowShape *shape, const GArray *fields, Candidate *candidate)
{
    bool padded = fields->len > 1, quoted = true;
    for (guint i = 0; i < fields->len; i++) {
        const CsvField *field = &g_array_index(fields, CsvField, i);
        candidate->known += row_find_column(shape->columns, span_trim(field->text)) >= 0;
        quoted &= field->quoted;
        padded &= i == 0 || field->text.start[-1 - field->quoted] == ' ' || !field->text.length;
    }
    candidate->width = fields->len;
    candidate->filled = csv_count_filled(fields);
    candidate->dialect.padded = padded && candidate->filled > 1;
    candidate->dialect.always_quoted = quoted;
}

/* False if the record is not complete. */
static bool take_candidate(const RowShape *shape, const char *separators, Span *input, bool at_end,
                           size_t *lines, Candidate *best)
{
    g_autoptr(GArray) fields = g_array_new(FALSE, FALSE, sizeof(CsvField));
    Span from = *input;
    size_t before = *lines;
    *best = (Candidate){0};
    for (; *separators; separators++) {
        Candidate candidate = {.from = from, .lines = before, .dialect = {*separators, true, false}};
        Span rest = from;
        size_t after = before;
        CsvSplit split = csv_split(&candidate.dialect, &rest, at_end, fields, &after);
        if (split == CSV_INCOMPLETE && !at_end)
            return false;
        if (split != CSV_RECORD)
            continue;
        judge(shape, fields, &candidate);
        if (candidate.known > best->known ||
            (candidate.known == best->known && candidate.width > best->width)) {
            *best = candidate;
            *input = rest;
            *lines = after;
        }
    }
    return best->width > 0;
}

/* Whether the lines before a candidate can be taken for a title. `widest` is the fullest of them. */
static bool may_follow_title(const Candidate *candidate, const Candidate *widest)
{
    if (candidate->known)
        return widest->filled < candidate->filled || candidate->set_apart;
    return candidate->set_apart || candidate->dialect.separator == ',' || widest->width > 1;
}

bool csv_find_header(const RowShape *shape, Span *input, bool at_end, CsvDialect *dialect, size_t *lines,
                     bool *found, GError **error)
{
    Span rest = span_after(*input, span_starts_with(*input, UTF8_MARK) ? strlen(UTF8_MARK) : 0);
    size_t line = *lines;
    char separators[] = ",;\t|";
    if (span_starts_with(rest, "sep=") && rest.length > 5 &&
        (rest.start[5] == '\r' || rest.start[5] == '\n')) {
        g_strlcpy(separators, (char[]){rest.start[4], 0}, sizeof separators);
        rest = span_after(rest, 5);
    }
    Candidate first = {0}, widest = {0}, next = {0};
    bool blank = false, header = false;
    size_t titles = 0;
    while (!header && titles < MAX_TITLE_LINES && rest.length &&
           take_candidate(shape, separators, &rest, at_end, &line, &next)) {
        next.set_apart = blank;
        if ((blank = !next.filled))
            continue;
        header = (next.known || (shape->documents && next.filled > 1)) &&
                 !(next.from.start[0] == '#' && !next.known);
        first = first.filled ? first : next;
        if (!header && next.filled > widest.filled)
            widest = next;
        titles += !header;
    }
    *found = header || titles == MAX_TITLE_LINES || (at_end && titles > 0);
    if (!*found)
        return !at_end || !span_trim(rest).length ||
               error_fail(error, ENODATA, "line %zu: a quote in the header is not closed", line + 1);
    if (header && titles > 0 && !may_follow_title(&next, &widest))
        return error_fail(error, EINVAL,
                          "line %zu or line %zu may be the header (make the header the first line, and quote "
                          "fields that have a separator in them)",
                          first.lines + 1, next.lines + 1);
    const Candidate *chosen = header ? &next : &first;
    *input = chosen->from;
    *lines = chosen->lines;
    *dialect = chosen->dialect;
    return true;
}
