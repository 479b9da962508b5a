#include "fs/core/rewrite_view.h"

#include "backends/model/record.h"
#include "fs/core/rewrite_names.h"

#include <string.h>

#define TRINO_OPEN "/* Presto View: "
#define TRINO_CLOSE " */"

char *renaming_apply(const Renaming *renaming, RecordKind kind, const char *name)
{
    const char *prefix = kind == RECORD_DATABASE ? renaming->database_prefix
                         : kind == RECORD_TABLE  ? renaming->table_prefix
                                                 : "";
    if (!renaming->strip)
        return g_strconcat(prefix, name, NULL);
    return g_str_has_prefix(name, prefix) && name[strlen(prefix)] ? g_strdup(name + strlen(prefix)) : NULL;
}

static bool needs_quotes(const char *name)
{
    for (const char *at = name; *at; at++)
        if (!view_is_word_byte(*at))
            return true;
    return g_ascii_isdigit(*name);
}

static GHashTable *local_names(const GArray *tokens, const ViewRole *roles)
{
    GHashTable *names = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    for (guint i = 0; i < tokens->len; i++) {
        Span text = g_array_index(tokens, ViewToken, i).text;
        if (roles[i] == VIEW_ROLE_LOCAL)
            g_hash_table_add(names, g_ascii_strdown(text.start, (gssize)text.length));
    }
    return names;
}

char *rewrite_sql(const Renaming *renaming, const char *sql, ViewDialect dialect, const char *catalog,
                  GError **error)
{
    g_autoptr(GArray) tokens = view_tokens(sql, dialect, error);
    g_autofree ViewRole *roles = tokens ? view_find_names(tokens, catalog, error) : NULL;
    if (!roles)
        return NULL;
    g_autoptr(GHashTable) locals = local_names(tokens, roles);
    g_autoptr(GString) out = g_string_new(NULL);
    const char *copied = sql;
    for (guint i = 0; i < tokens->len; i++) {
        if (roles[i] == VIEW_ROLE_NONE || roles[i] == VIEW_ROLE_LOCAL)
            continue;
        const ViewToken *token = &g_array_index(tokens, ViewToken, i);
        RecordKind kind = roles[i] == VIEW_ROLE_DATABASE ? RECORD_DATABASE : RECORD_TABLE;
        g_autofree char *old = g_strndup(token->text.start, token->text.length);
        g_autofree char *name = renaming_apply(renaming, kind, old);
        if (!name || g_str_equal(name, old))
            continue;
        if (roles[i] == VIEW_ROLE_DOUBTFUL) {
            error_set(error, EINVAL, "'%s' may be a table or an alias", old);
            return NULL;
        }
        g_autofree char *lower = g_ascii_strdown(name, -1);
        if (kind == RECORD_TABLE && !renaming->strip && g_hash_table_contains(locals, lower)) {
            error_set(error, EINVAL, "it already uses '%s' as an alias", name);
            return NULL;
        }
        const char *quote = dialect == VIEW_TRINO ? "\"" : "`";
        if (token->kind == VIEW_QUOTED || !needs_quotes(name))
            quote = "";
        g_string_append_len(out, copied, token->text.start - copied);
        g_string_append_printf(out, "%s%s%s", quote, name, quote);
        copied = token->text.start + token->text.length;
    }
    g_string_append(out, copied);
    return g_string_free(g_steal_pointer(&out), false);
}

static void rename_member(const Renaming *renaming, RecordKind kind, json_t *object, const char *key)
{
    const char *old = json_get_text(object, key);
    g_autofree char *name = old ? renaming_apply(renaming, kind, old) : NULL;
    json_set_text(object, key, name);
}

static bool rewrite_member(const Renaming *renaming, json_t *object, const char *key, ViewDialect dialect,
                           GError **error)
{
    const char *old = json_get_text(object, key);
    if (!old)
        return true;
    g_autofree char *sql = rewrite_sql(renaming, old, dialect, json_get_text(object, "catalog"), error);
    json_set_text(object, key, sql);
    return sql != NULL;
}

static bool rewrite_trino_view(const Renaming *renaming, json_t *table, GError **error)
{
    g_autofree char *encoded = g_strdup(json_get_text(table, "viewOriginalText") + strlen(TRINO_OPEN));
    gsize length = 0;
    g_autofree guchar *decoded = g_base64_decode(encoded, &length);
    g_autoptr(json_t) view = json_parse((const char *)decoded, length, NULL);
    if (!json_get_text(view, "originalSql"))
        return error_fail(error, EINVAL, "its text is not that of a Trino view");
    if (json_array_size(json_object_get(view, "path")) > 0)
        return error_fail(error, EINVAL, "it has a SQL path, which names databases");
    g_autoptr(json_t) before = json_deep_copy(view);
    rename_member(renaming, RECORD_DATABASE, view, "schema");
    if (!rewrite_member(renaming, view, "originalSql", VIEW_TRINO, error))
        return false;
    if (json_same(view, before))
        return true;
    g_autoptr(GString) json = g_string_new(NULL);
    json_append(json, view, JSON_COMPACT);
    g_autofree char *base64 = g_base64_encode((const guchar *)json->str, json->len);
    g_autofree char *text = g_strconcat(TRINO_OPEN, base64, TRINO_CLOSE, NULL);
    json_set_text(table, "viewOriginalText", text);
    return true;
}

static bool rewrite_view(const Renaming *renaming, json_t *table, GError **error)
{
    const char *text = json_get_text(table, "viewOriginalText");
    if (json_object_get(table, "viewDefinition"))
        return error_fail(error, EINVAL, "it is a Glue view with several dialects");
    if (text && g_str_has_prefix(text, TRINO_OPEN))
        return rewrite_trino_view(renaming, table, error);
    if (text && g_str_has_prefix(text, "/* Presto "))
        return error_fail(error, EINVAL, "it is a Trino materialized view");

    /* Spark resolves the bare names of a view in the database that was current when it was made. */
    json_t *parameters = json_object_get(table, "parameters");
    const char *catalog = json_get_text(parameters, "view.catalogAndNamespace.part.0");
    if (catalog && !g_str_equal(catalog, "spark_catalog"))
        return error_fail(error, EINVAL, "it was made in the Spark catalog '%s'", catalog);
    rename_member(renaming, RECORD_DATABASE, parameters, "view.catalogAndNamespace.part.1");
    rename_member(renaming, RECORD_DATABASE, parameters, "view.default.database");
    return rewrite_member(renaming, table, "viewOriginalText", VIEW_HIVE, error) &&
           rewrite_member(renaming, table, "viewExpandedText", VIEW_HIVE, error);
}

bool rewrite_references(const Renaming *renaming, json_t *table, GError **error)
{
    size_t i;
    json_t *constraint;
    json_array_foreach (json_object_get(table, "constraints"), i, constraint) {
        rename_member(renaming, RECORD_DATABASE, constraint, "parentDatabase");
        rename_member(renaming, RECORD_TABLE, constraint, "parentTable");
    }
    g_autoptr(GError) why = NULL;
    return rewrite_view(renaming, table, &why) ||
           error_fail(error, EINVAL,
                      "the view cannot follow the new names safely: %s (leave it out, and create it by hand)",
                      why->message);
}
