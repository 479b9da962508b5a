#include "fs/core/rewrite_tokens.h"

#include <string.h>

bool view_is_word_byte(char byte)
{
    return g_ascii_isalnum(byte) || byte == '_' || (unsigned char)byte >= 0x80;
}

bool view_is_word(const ViewToken *token, const char *words)
{
    while (token->kind == VIEW_WORD && *words) {
        size_t length = strcspn(words, " ");
        if (length == token->text.length && g_ascii_strncasecmp(words, token->text.start, length) == 0)
            return true;
        words += length + (words[length] == ' ');
    }
    return false;
}

/* The quote that closes the one at `open`, or NULL. */
static const char *closing_quote(const char *open, bool backslashes)
{
    for (const char *at = open + 1; *at; at++) {
        bool doubled = at[0] == *open && at[1] == *open;
        if (doubled || (backslashes && at[0] == '\\' && at[1]))
            at++;
        else if (*at == *open)
            return at;
    }
    return NULL;
}

static bool skip_blanks(const char **at, ViewDialect dialect, GError **error)
{
    for (;;) {
        if (g_ascii_isspace(**at)) {
            ++*at;
        } else if (g_str_has_prefix(*at, "--")) {
            *at += strcspn(*at, "\r\n");
        } else if (g_str_has_prefix(*at, "/*")) {
            const char *end = strstr(*at + 2, "*/");
            if (!end)
                return error_fail(error, EINVAL, "a comment does not end");
            if (dialect == VIEW_HIVE && g_strstr_len(*at + 2, end - *at - 2, "/*"))
                return error_fail(error, EINVAL, "Hive and Spark disagree on where a nested comment ends");
            *at = end + 2;
        } else {
            return true;
        }
    }
}

static bool read_token(const char **at, ViewDialect dialect, ViewToken *token, GError **error)
{
    const char *start = *at;
    bool raw = dialect == VIEW_HIVE && g_ascii_tolower(start[0]) == 'r' && start[1] == '\'';
    start += raw;
    if (strchr("'\"`", *start)) {
        bool name = *start == '`' || (*start == '"' && dialect == VIEW_TRINO);
        const char *end = closing_quote(start, !name && !raw && dialect == VIEW_HIVE);
        if (!end)
            return error_fail(error, EINVAL, "a quote (%c) is not closed", *start);
        *token = (ViewToken){name ? VIEW_QUOTED : VIEW_LITERAL, {start + 1, (size_t)(end - start - 1)}};
        *at = end + 1;
        return true;
    }
    if (g_str_has_prefix(start, "${"))
        return error_fail(error, EINVAL, "it has a variable, which may stand for a name");
    size_t length = 0;
    while (view_is_word_byte(start[length]))
        length++;
    if (length == 0)
        *token = (ViewToken){VIEW_SIGN, {start, 1}};
    else
        *token =
            (ViewToken){strspn(start, "0123456789") == length ? VIEW_LITERAL : VIEW_WORD, {start, length}};
    *at += token->text.length;
    return true;
}

GArray *view_tokens(const char *sql, ViewDialect dialect, GError **error)
{
    g_autoptr(GArray) tokens = g_array_new(false, true, sizeof(ViewToken));
    g_array_set_size(tokens, VIEW_MARGIN);
    for (const char *at = sql; skip_blanks(&at, dialect, error);) {
        if (!*at) {
            g_array_set_size(tokens, tokens->len + VIEW_MARGIN);
            return g_steal_pointer(&tokens);
        }
        ViewToken token;
        if (!read_token(&at, dialect, &token, error))
            break;
        g_array_append_val(tokens, token);
    }
    return NULL;
}
