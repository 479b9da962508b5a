#include "backends/formats/ddl_text.h"

#include <string.h>

static const char escaped_letters[] = "ntr\\'";
static const char escaped_characters[] = "\n\t\r\\'";

void ddl_append_string(GString *out, const char *text)
{
    g_string_append_c(out, '\'');
    for (const char *at = text; *at; at++) {
        const char *special = strchr(escaped_characters, *at);
        if (special)
            g_string_append_printf(out, "\\%c", escaped_letters[special - escaped_characters]);
        else if (g_ascii_iscntrl(*at) || *at == ';' || (*at == '$' && at[1] == '{'))
            g_string_append_printf(out, "\\%03o", (guchar)*at);
        else
            g_string_append_c(out, *at);
    }
    g_string_append_c(out, '\'');
}

bool ddl_check_name(const char *name, GError **error)
{
    for (const char *at = name; *at; at++)
        if (g_ascii_iscntrl(*at) || *at == ';' || (*at == '$' && at[1] == '{'))
            return error_fail(error, EINVAL,
                              "SQL cannot quote the \";\", \"${\" or control character in '%s'", name);
    return true;
}

bool ddl_append_name(GString *out, const char *name, GError **error)
{
    g_string_append_c(out, '`');
    for (const char *at = name; *at; at++)
        g_string_append_len(out, *at == '`' ? "``" : at, *at == '`' ? 2 : 1);
    g_string_append_c(out, '`');
    return ddl_check_name(name, error);
}

static bool is_quote(char c)
{
    return c == '\'' || c == '"' || c == '`';
}

/* The closing quote for the one at `open`, or the end of the text. */
static const char *find_close(const char *open)
{
    const char *at = open + 1;
    while (*at && *at != *open)
        at += *at == '\\' && *open != '`' && at[1] ? 2 : 1;
    return at;
}

static int line_of(const char *text, const char *at)
{
    int line = 1;
    for (; text < at; text++)
        line += *text == '\n';
    return line;
}

bool ddl_blank_comments(char *text, GError **error)
{
    for (char *at = text; *at; at++) {
        const char *end = NULL;
        if (is_quote(*at)) {
            end = find_close(at);
            if (!*end)
                return error_fail(error, ENODATA, "line %d: a %c is never closed", line_of(text, at), *at);
            at += end - at;
            continue;
        }
        if (at[0] == '-' && at[1] == '-')
            end = at + strcspn(at, "\r\n");
        if (at[0] == '/' && at[1] == '*') {
            if (!(end = strstr(at + 2, "*/")))
                return error_fail(error, ENODATA, "line %d: a comment is never closed", line_of(text, at));
            end += 2;
        }
        for (char *blank = at; end && blank < end; at = blank++)
            *blank = *blank == '\n' ? '\n' : ' ';
    }
    return true;
}

const char *ddl_find_end(const char *text, const char *stops)
{
    for (size_t depth = 0;; text++) {
        if (is_quote(*text))
            text = find_close(text);
        if (!*text || *text == ';')
            return depth == 0 ? text : NULL;
        if (depth == 0 && (*text == ')' || strchr(stops, *text)))
            return text;
        depth += (size_t)((*text == '(') - (*text == ')'));
    }
}

void ddl_fail(DdlScan *scan, int errnum, const char *format, ...)
{
    if (scan->error)
        return;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *message = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    error_set(&scan->error, errnum, "line %d: %s", line_of(scan->text, scan->at), message);
}

void ddl_fail_expected(DdlScan *scan, const char *wanted)
{
    if (!ddl_peek(scan)) {
        ddl_fail(scan, ENODATA, "the statement ends where %s should come", wanted);
        return;
    }
    g_autofree char *found = g_utf8_make_valid(scan->at, (gssize)MIN(strcspn(scan->at, "\r\n"), 30));
    ddl_fail(scan, EINVAL, "expected %s, but found: %s", wanted, found);
}

static const char *skip_space(const char *at)
{
    /* Statements are pasted from web pages, with their no-break spaces. */
    while (g_ascii_isspace(*at) || g_unichar_isspace(g_utf8_get_char(at)))
        at = g_utf8_next_char(at);
    return at;
}

char ddl_peek(DdlScan *scan)
{
    if (scan->error)
        return '\0';
    scan->at = skip_space(scan->at);
    return *scan->at;
}

static bool is_word(char c)
{
    return g_ascii_isalnum(c) || c == '_';
}

bool ddl_accept(DdlScan *scan, const char *words)
{
    if (!ddl_peek(scan))
        return false;
    const char *at = scan->at;
    while (*words) {
        size_t length = strcspn(words, " ");
        at = skip_space(at);
        if (g_ascii_strncasecmp(at, words, length) != 0 || (is_word(*words) && is_word(at[length])))
            return false;
        at += length;
        words += length + (words[length] == ' ');
    }
    scan->at = at;
    return true;
}

void ddl_expect(DdlScan *scan, const char *words)
{
    if (ddl_accept(scan, words))
        return;
    g_autofree char *quoted = g_strdup_printf("\"%s\"", words);
    ddl_fail_expected(scan, quoted);
}

char *ddl_take_name(DdlScan *scan)
{
    g_autoptr(GString) name = g_string_new(NULL);
    if (ddl_peek(scan) == '`') {
        for (bool more = true; more;) {
            const char *close = find_close(scan->at);
            more = close[1] == '`';
            g_string_append_len(name, scan->at + 1, close - scan->at - !more);
            scan->at = close + 1;
        }
    } else {
        while (!scan->error && is_word(*scan->at))
            g_string_append_c(name, *scan->at++);
    }
    if (name->len == 0)
        ddl_fail_expected(scan, "a name");
    return g_utf8_strdown(name->str, -1);
}

/* The value of `count` digits, or -1. */
static int read_digits(const char *at, int count, int base)
{
    int value = 0;
    for (int i = 0; i < count; i++) {
        int digit = g_ascii_xdigit_value(at[i]);
        if (digit < 0 || digit >= base)
            return -1;
        value = value * base + digit;
    }
    return value;
}

/* Appends what the escape after a backslash means to Hive, and gives the text that follows it. */
static const char *unescape(DdlScan *scan, const char *at, GString *out)
{
    int code = *at == 'u'                 ? read_digits(at + 1, 4, 16)
               : *at == '0' || *at == '1' ? read_digits(at, 3, 8)
                                          : -1;
    if (code < 0) {
        static const char letters[] = "0bnrtZ";
        const char *letter = strchr(letters, *at);
        if (*at == '%' || *at == '_')
            g_string_append_c(out, '\\');
        if (!letter) {
            g_string_append_c(out, *at);
            return at + 1;
        }
        code = (guchar) "\0\b\n\r\t\032"[letter - letters];
        at++;
    } else {
        at += *at == 'u' ? 5 : 3;
    }
    int low = code >> 10 == 0x36 && at[0] == '\\' && at[1] == 'u' ? read_digits(at + 2, 4, 16) : 0;
    if (low >> 10 == 0x37) {
        code = 0x10000 + ((code & 0x3FF) << 10) + (low & 0x3FF);
        at += 6;
    }
    if (code == 0 || !g_unichar_validate((gunichar)code))
        ddl_fail(scan, EINVAL, "a catalog cannot hold the character U+%04X", (unsigned)code);
    else
        g_string_append_unichar(out, (gunichar)code);
    return at;
}

char *ddl_take_string(DdlScan *scan)
{
    GString *text = g_string_new(NULL);
    char quote = ddl_peek(scan);
    if (quote != '\'' && quote != '"') {
        ddl_fail_expected(scan, "text in straight quotes");
        return g_string_free(text, FALSE);
    }
    const char *close = find_close(scan->at);
    for (const char *at = scan->at + 1; at < close;) {
        if (*at == '\\')
            at = unescape(scan, at + 1, text);
        else if (*at++ != '\r' || *at != '\n')
            g_string_append_c(text, at[-1]);
    }
    scan->at = close + 1;
    return g_string_free(text, FALSE);
}

char *ddl_take_constant(DdlScan *scan)
{
    size_t length = 0;
    ddl_peek(scan);
    while (!scan->error && scan->at[length] && (is_word(scan->at[length]) || strchr(".+-", scan->at[length])))
        length++;
    scan->at += length;
    return length ? g_strndup(scan->at - length, length) : ddl_take_string(scan);
}
