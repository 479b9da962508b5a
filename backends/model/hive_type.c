#include "backends/model/hive_type.h"

#include <string.h>

enum { MAX_DECIMAL_DIGITS = 38, MAX_CHAR = 255, MAX_VARCHAR = 65535 };

static const char *const kind_names[] = {
    [HIVE_VOID] = "void",
    [HIVE_BOOLEAN] = "boolean",
    [HIVE_TINYINT] = "tinyint",
    [HIVE_SMALLINT] = "smallint",
    [HIVE_INT] = "int",
    [HIVE_BIGINT] = "bigint",
    [HIVE_FLOAT] = "float",
    [HIVE_DOUBLE] = "double",
    [HIVE_DECIMAL] = "decimal",
    [HIVE_STRING] = "string",
    [HIVE_VARCHAR] = "varchar",
    [HIVE_CHAR] = "char",
    [HIVE_BINARY] = "binary",
    [HIVE_DATE] = "date",
    [HIVE_TIMESTAMP] = "timestamp",
    [HIVE_TIMESTAMP_LOCAL] = "timestamp with local time zone",
    [HIVE_ARRAY] = "array",
    [HIVE_MAP] = "map",
    [HIVE_STRUCT] = "struct",
    [HIVE_UNION] = "uniontype",
};

static const struct {
    const char *name;
    HiveKind kind;
} synonyms[] = {
    {"integer", HIVE_INT},
    {"long", HIVE_BIGINT},
    {"real", HIVE_FLOAT},
    {"numeric", HIVE_DECIMAL},
    {"dec", HIVE_DECIMAL},
    {"timestamp_ntz", HIVE_TIMESTAMP},
    {"timestamplocaltz", HIVE_TIMESTAMP_LOCAL},
};

HiveType *hive_type_new(HiveKind kind)
{
    HiveType *type = g_new0(HiveType, 1);
    type->kind = kind;
    return type;
}

void hive_type_add(HiveType *parent, const char *name, HiveType *child)
{
    char *copy = g_strdup(name);
    g_free(child->name);
    child->name = copy;
    parent->children = g_renew(HiveType *, parent->children, parent->count + 1);
    parent->children[parent->count++] = child;
}

HiveType *hive_type_copy(const HiveType *type)
{
    HiveType *copy = hive_type_new(type->kind);
    copy->precision = type->precision;
    copy->scale = type->scale;
    for (size_t i = 0; i < type->count; i++)
        hive_type_add(copy, type->children[i]->name, hive_type_copy(type->children[i]));
    return copy;
}

void hive_type_free(HiveType *type)
{
    if (!type)
        return;
    for (size_t i = 0; i < type->count; i++)
        hive_type_free(type->children[i]);
    g_free(type->children);
    g_free(type->name);
    g_free(type);
}

static const char *after_space(const char *at)
{
    while (g_ascii_isspace(*at))
        at++;
    return at;
}

static bool take_char(const char **at, char wanted)
{
    const char *next = after_space(*at);
    if (*next != wanted)
        return false;
    *at = next + 1;
    return true;
}

static bool take_word(const char **at, const char *word)
{
    const char *next = after_space(*at);
    size_t length = strlen(word);
    if (g_ascii_strncasecmp(next, word, length) != 0 || g_ascii_isalnum(next[length]) || next[length] == '_')
        return false;
    *at = next + length;
    return true;
}

static bool expected(const char *at, const char *what, GError **error)
{
    at = after_space(at);
    if (!*at)
        return error_fail(error, EINVAL, "expected %s at the end of the type", what);
    g_autofree char *near = g_utf8_make_valid(at, (gssize)strnlen(at, 30));
    return error_fail(error, EINVAL, "expected %s at '%s'", what, near);
}

static bool take_kind(const char **at, HiveKind *kind)
{
    for (size_t i = 0; i < G_N_ELEMENTS(kind_names) + G_N_ELEMENTS(synonyms); i++) {
        bool own = i < G_N_ELEMENTS(kind_names);
        if (!take_word(at, own ? kind_names[i] : synonyms[i - G_N_ELEMENTS(kind_names)].name))
            continue;
        *kind = own ? (HiveKind)i : synonyms[i - G_N_ELEMENTS(kind_names)].kind;
        const char *rest = *at;
        if (*kind == HIVE_DOUBLE)
            take_word(at, "precision");
        if (*kind == HIVE_TIMESTAMP && take_word(&rest, "with") && take_word(&rest, "local") &&
            take_word(&rest, "time") && take_word(&rest, "zone")) {
            *kind = HIVE_TIMESTAMP_LOCAL;
            *at = rest;
        }
        return true;
    }
    return false;
}

static bool take_number(const char **at, int min, int max, int *number, GError **error)
{
    const char *start = after_space(*at);
    char *end;
    guint64 value = g_ascii_strtoull(start, &end, 10);
    if (!g_ascii_isdigit(*start) || value < (guint64)min || value > (guint64)max) {
        g_autofree char *what = g_strdup_printf("a number from %d to %d", min, max);
        return expected(start, what, error);
    }
    *number = (int)value;
    *at = end;
    return true;
}

static bool take_sizes(const char **at, HiveType *type, GError **error)
{
    bool decimal = type->kind == HIVE_DECIMAL;
    type->precision = 10;
    if (!take_char(at, '('))
        return decimal || expected(*at, "a length in parentheses", error);
    int max = decimal ? MAX_DECIMAL_DIGITS : type->kind == HIVE_CHAR ? MAX_CHAR : MAX_VARCHAR;
    if (!take_number(at, 1, max, &type->precision, error))
        return false;
    if (decimal && take_char(at, ',') && !take_number(at, 0, type->precision, &type->scale, error))
        return false;
    return take_char(at, ')') || expected(*at, "')'", error);
}

/* A metastore stores a member's name bare, whatever is in it, so it runs up to the colon. */
static bool take_member_name(const char **at, GString *name, GError **error)
{
    const char *next = after_space(*at);
    if (*next == '`') {
        for (next++; *next && (*next != '`' || *++next == '`'); next++)
            g_string_append_c(name, *next);
    } else {
        size_t length = strcspn(next, ":<>,");
        g_string_append_len(name, next, (gssize)length);
        g_string_truncate(name, strlen(g_strchomp(name->str)));
        next += length;
    }
    if (!name->len || !take_char(&next, ':'))
        return expected(*at, "a member's name and ':'", error);
    *at = next;
    return true;
}

static bool skip_comment(const char **at, GError **error)
{
    if (!take_word(at, "comment"))
        return true;
    const char *next = after_space(*at);
    char quote = *next;
    if (quote == '\'' || quote == '"')
        for (next++; *next; next += next[0] == '\\' && next[1] ? 2 : 1)
            if (*next == quote) {
                *at = next + 1;
                return true;
            }
    return expected(*at, "a comment in quotes", error);
}

static HiveType *take_type(const char **at, int depth, GError **error);

static bool take_children(const char **at, HiveType *type, int depth, GError **error)
{
    bool named = type->kind == HIVE_STRUCT;
    size_t exact = type->kind == HIVE_ARRAY ? 1 : type->kind == HIVE_MAP ? 2 : 0;
    if (depth >= HIVE_TYPE_MAX_DEPTH)
        return error_fail(error, EINVAL, "the type is nested more than %d deep", HIVE_TYPE_MAX_DEPTH);
    if (!take_char(at, '<'))
        return expected(*at, "'<'", error);
    if (named && take_char(at, '>'))
        return true;
    do {
        g_autoptr(GString) name = g_string_new(NULL);
        if (named && !take_member_name(at, name, error))
            return false;
        HiveType *child = take_type(at, depth + 1, error);
        if (!child)
            return false;
        hive_type_add(type, named ? name->str : NULL, child);
        if (named && !skip_comment(at, error))
            return false;
    } while (type->count != exact && take_char(at, ','));
    if (type->count < exact)
        return expected(*at, "','", error);
    return take_char(at, '>') || expected(*at, "'>'", error);
}

static HiveType *take_type(const char **at, int depth, GError **error)
{
    HiveKind kind;
    if (!take_kind(at, &kind)) {
        expected(*at, "a Hive type", error);
        return NULL;
    }
    g_autoptr(HiveType) type = hive_type_new(kind);
    if ((kind == HIVE_DECIMAL || kind == HIVE_CHAR || kind == HIVE_VARCHAR) && !take_sizes(at, type, error))
        return NULL;
    if (hive_type_is_nested(type) && !take_children(at, type, depth, error))
        return NULL;
    return g_steal_pointer(&type);
}

HiveType *hive_type_parse_prefix(const char **text, GError **error)
{
    return take_type(text, 0, error);
}

HiveType *hive_type_parse(const char *text, GError **error)
{
    g_autoptr(HiveType) type = take_type(&text, 0, error);
    if (type && *after_space(text)) {
        expected(text, "the end of the type", error);
        return NULL;
    }
    return g_steal_pointer(&type);
}

bool hive_type_add_columns(HiveType *row, const json_t *columns, GError **error)
{
    for (size_t i = 0; i < json_array_size(columns); i++) {
        const char *name = json_get_text(json_array_get(columns, i), "name");
        const char *text = json_get_text(json_array_get(columns, i), "type");
        HiveType *type = hive_type_parse(text ? text : "", error);
        if (!type)
            return error_prefix(error, "column '%s': ", name);
        hive_type_add(row, name, type);
    }
    return true;
}

static void append_member_name(GString *out, const char *name, bool quote)
{
    size_t length = strlen(name);
    if (!quote && length && !strpbrk(name, ":<>,`") && !g_ascii_isspace(name[0]) &&
        !g_ascii_isspace(name[length - 1])) {
        g_string_append(out, name);
        return;
    }
    g_autoptr(GString) doubled = g_string_new(name);
    g_string_replace(doubled, "`", "``", 0);
    g_string_append_printf(out, "`%s`", doubled->str);
}

void hive_type_append(GString *out, const HiveType *type, bool quote)
{
    g_string_append(out, kind_names[type->kind]);
    if (type->kind == HIVE_DECIMAL)
        g_string_append_printf(out, "(%d,%d)", type->precision, type->scale);
    if (type->kind == HIVE_CHAR || type->kind == HIVE_VARCHAR)
        g_string_append_printf(out, "(%d)", type->precision);
    if (!hive_type_is_nested(type))
        return;
    g_string_append_c(out, '<');
    for (size_t i = 0; i < type->count; i++) {
        if (i > 0)
            g_string_append_c(out, ',');
        if (type->kind == HIVE_STRUCT) {
            append_member_name(out, type->children[i]->name, quote);
            g_string_append_c(out, ':');
        }
        hive_type_append(out, type->children[i], quote);
    }
    g_string_append_c(out, '>');
}

char *hive_type_text(const HiveType *type)
{
    GString *out = g_string_new(NULL);
    hive_type_append(out, type, false);
    return g_string_free(out, FALSE);
}

int hive_type_find(const HiveType *type, const char *name)
{
    int found = -1;
    for (size_t i = 0; i < type->count; i++) {
        if (strcmp(type->children[i]->name, name) == 0)
            return (int)i;
        if (found < 0 && g_ascii_strcasecmp(type->children[i]->name, name) == 0)
            found = (int)i;
    }
    return found;
}
