#include "fs/core/rewrite_names.h"

#include <string.h>

#define SET_OPERATORS "union intersect except minus"
#define CLAUSES "where group having order limit window cluster distribute sort qualify offset fetch"
#define JOIN_WORDS "join inner left right full cross natural semi anti on using lateral"
#define TIME_TRAVEL "for version timestamp system_version system_time"

/* The names that one SELECT's FROM defines. */
typedef struct Scope {
    struct Scope *outer;
    GHashTable *bindings; /* folded name to Binding */
} Scope;

typedef struct Binding {
    ViewRole role;             /* TABLE, LOCAL or DOUBTFUL */
    const ViewToken *database; /* of a table that was written with one */
} Binding;

/* Names with dots between them. Part N is the token first[2 * N]. */
typedef struct Path {
    const ViewToken *first;
    size_t parts;
    Scope *scope;
} Path;

/* What holds within one pair of brackets. */
typedef struct Frame {
    const ViewToken *start;
    Scope *scope;
    Scope *outer;   /* what a query that starts here can see */
    guint queries;  /* how many WITH queries were visible before it */
    bool is_query;  /* so FROM is a clause, and not that of EXTRACT or TRIM */
    bool is_source; /* it stands in a FROM, so an alias may follow it */
    bool in_from, wants_table, lateral, in_lateral_view, in_values;
    bool in_with, recursive;
    const ViewToken *defining; /* the WITH query whose body comes next */
} Frame;

typedef struct Finder {
    const ViewToken *tokens, *at;
    const char *catalog;
    ViewRole *roles;
    GArray *frames;
    GArray *columns;    /* Path; resolved at the end, since FROM comes after SELECT */
    GPtrArray *queries; /* the names of the visible WITH queries */
    GPtrArray *scopes;
} Finder;

static Frame *top(Finder *finder)
{
    return &g_array_index(finder->frames, Frame, finder->frames->len - 1);
}

static char *folded(const ViewToken *token)
{
    return g_ascii_strdown(token->text.start, (gssize)token->text.length);
}

static bool same_name(const ViewToken *left, const ViewToken *right)
{
    return left->text.length == right->text.length &&
           g_ascii_strncasecmp(left->text.start, right->text.start, left->text.length) == 0;
}

static void mark(Finder *finder, const ViewToken *token, ViewRole role)
{
    finder->roles[token - finder->tokens] = role;
}

static void scope_free(void *data)
{
    Scope *scope = data;
    g_hash_table_unref(scope->bindings);
    g_free(scope);
}

static void open_scope(Finder *finder)
{
    Frame *frame = top(finder);
    frame->scope = g_new(Scope, 1);
    *frame->scope = (Scope){frame->outer, g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
    g_ptr_array_add(finder->scopes, frame->scope);
    frame->in_from = frame->wants_table = false;
}

static void begin_query(Finder *finder)
{
    if (!top(finder)->is_query)
        open_scope(finder);
    top(finder)->is_query = true;
}

static void bind_name(Finder *finder, const ViewToken *name, Binding binding)
{
    GHashTable *bindings = top(finder)->scope->bindings;
    char *key = folded(name);
    const Binding *earlier = g_hash_table_lookup(bindings, key);
    if (earlier && earlier->role != binding.role)
        binding.role = VIEW_ROLE_DOUBTFUL;
    if (earlier && earlier->database && !(binding.database && same_name(earlier->database, binding.database)))
        binding.database = NULL;
    g_hash_table_insert(bindings, key, g_memdup2(&binding, sizeof binding));
}

static void bind_local(Finder *finder, const ViewToken *name)
{
    mark(finder, name, VIEW_ROLE_LOCAL);
    bind_name(finder, name, (Binding){.role = VIEW_ROLE_LOCAL});
}

static const Binding *look_up(const Scope *scope, const ViewToken *name)
{
    g_autofree char *key = folded(name);
    const Binding *binding = NULL;
    for (; scope && !binding; scope = scope->outer)
        binding = g_hash_table_lookup(scope->bindings, key);
    return binding;
}

static bool read_alias(Finder *finder)
{
    const ViewToken *at = finder->at;
    if (view_is_word(at, "tablesample") && view_is_sign(at + 1, '('))
        while (at->kind != VIEW_END && !view_is_sign(at++, ')'))
            continue;
    if (view_is_word(at, "with") && view_is_word(at + 1, "ordinality"))
        at += 2;
    bool explicit = view_is_word(at, "as");
    at += explicit;
    if (!view_is_name(at) ||
        (!explicit && view_is_word(at, SET_OPERATORS " " CLAUSES " " JOIN_WORDS " " TIME_TRAVEL
                                                     " select tablesample pivot unpivot match_recognize")))
        return false;
    bind_local(finder, at);
    finder->at = at + 1;
    return true;
}

static Path read_path(Finder *finder)
{
    Path path = {finder->at++, 1, top(finder)->scope};
    for (;
         view_is_sign(finder->at, '.') && (view_is_name(finder->at + 1) || view_is_sign(finder->at + 1, '*'));
         finder->at += 2)
        path.parts++;
    return path;
}

static bool refuse(const Path *path, const char *reason, GError **error)
{
    const ViewToken *last = path->first + 2 * (path->parts - 1);
    const char *start = path->first->text.start - (path->first->kind == VIEW_QUOTED);
    const char *end = last->text.start + last->text.length + (last->kind == VIEW_QUOTED);
    return error_fail(error, EINVAL, "%.*s %s", (int)(end - start), start, reason);
}

static bool is_own_catalog(const Finder *finder, const ViewToken *name)
{
    if (finder->catalog)
        return span_is(name->text, finder->catalog);
    return span_is(name->text, "hive") || span_is(name->text, "spark_catalog") ||
           span_is(name->text, "awsdatacatalog");
}

static bool is_with_query(const Finder *finder, const ViewToken *name)
{
    for (guint i = 0; i < finder->queries->len; i++)
        if (same_name(finder->queries->pdata[i], name))
            return true;
    return false;
}

static bool read_table(Finder *finder, GError **error)
{
    Path path = read_path(finder);
    const ViewToken *name = path.first + 2 * (path.parts - 1), *database = path.parts > 1 ? name - 2 : NULL;
    if (view_is_sign(finder->at, '(')) {
        top(finder)->lateral = true;
        return (path.parts == 1 && !view_is_word(name, "table identifier")) ||
               refuse(&path, "takes arguments that may name a table", error);
    }
    top(finder)->wants_table = top(finder)->lateral = false;
    if (!view_is_name(name) || view_is_sign(finder->at, '.') || view_is_sign(finder->at, '-'))
        return refuse(&path, "is not a whole name", error);
    if (path.parts > 3 || (path.parts == 3 && !is_own_catalog(finder, path.first)))
        return refuse(&path, "is in a catalog that may or may not be this one", error);
    if (database && name->kind == VIEW_QUOTED && memchr(name->text.start, '/', name->text.length))
        return refuse(&path, "may be a path", error);
    if (!database && memchr(name->text.start, '.', name->text.length))
        return refuse(&path, "may hold the name of a database", error);

    bool stored = database ? !span_is(database->text, "information_schema") : !is_with_query(finder, name);
    if (stored) {
        mark(finder, name, VIEW_ROLE_TABLE);
        if (database)
            mark(finder, database, VIEW_ROLE_DATABASE);
    }
    ViewRole role = stored ? VIEW_ROLE_TABLE : VIEW_ROLE_LOCAL;
    if (view_is_word(finder->at, TIME_TRAVEL)) /* an alias may follow an expression that we do not read */
        role = VIEW_ROLE_DOUBTFUL;
    if (!read_alias(finder))
        bind_name(finder, name, (Binding){role, database});
    return true;
}

static bool read_expression_name(Finder *finder, GError **error)
{
    bool member = view_is_sign(finder->at - 1, '.');
    Path path = read_path(finder);
    if (member)
        return true;
    if (!view_is_sign(finder->at, '(')) {
        if (path.parts > 1)
            g_array_append_val(finder->columns, path);
        else if (view_is_sign(finder->at, '-') && view_is_sign(finder->at + 1, '>'))
            bind_local(finder, path.first);
    } else if (path.parts == 2 ||
               (path.parts == 1 && memchr(path.first->text.start, '.', path.first->text.length))) {
        /* Hive expands a function of a database to `db.function`, in one pair of quotes. */
        mark(finder, path.first, VIEW_ROLE_DATABASE);
    } else if (path.parts == 3 && is_own_catalog(finder, path.first)) {
        mark(finder, path.first + 2, VIEW_ROLE_DATABASE);
    } else if (path.parts > 2 || view_is_word(path.first, "identifier")) {
        return refuse(&path, "is a function that may refer to this catalog", error);
    }
    return true;
}

static void resolve_column(Finder *finder, const Path *path)
{
    const Binding *first = look_up(path->scope, path->first);
    for (size_t part = 1; part <= 2 && part + 1 < path->parts; part++) {
        const ViewToken *name = path->first + 2 * part;
        const Binding *table = look_up(path->scope, name);
        if (!table || table->role == VIEW_ROLE_LOCAL || (part == 2 && !is_own_catalog(finder, path->first)))
            continue;
        if (table->database ? same_name(table->database, name - 2) : !first) {
            mark(finder, name - 2, VIEW_ROLE_DATABASE);
            mark(finder, name, table->role);
            return;
        }
    }
    if (first && first->role != VIEW_ROLE_LOCAL)
        mark(finder, path->first, first->role);
}

static void open_bracket(Finder *finder)
{
    Frame *frame = top(finder);
    bool isolated = frame->in_with || (frame->wants_table && !frame->lateral);
    bool is_call = view_is_name(finder->at - 1) && frame->lateral && !view_is_word(finder->at - 1, "lateral");
    Frame inner = {
        .start = ++finder->at,
        .scope = frame->scope,
        .outer = isolated ? frame->scope->outer : frame->scope,
        .queries = finder->queries->len,
        .is_source = frame->wants_table || (frame->in_from && frame->in_lateral_view),
        .in_from = frame->wants_table && !is_call,
        .wants_table = frame->wants_table && !is_call,
    };
    frame->wants_table = frame->lateral = false;
    g_array_append_val(finder->frames, inner);
}

static bool close_bracket(Finder *finder, GError **error)
{
    if (finder->frames->len == 1)
        return error_fail(error, EINVAL, "a bracket closes that was not opened");
    Frame inner = *top(finder);
    g_array_set_size(finder->frames, finder->frames->len - 1);
    g_ptr_array_set_size(finder->queries, (gint)inner.queries);
    Frame *frame = top(finder);
    finder->at++;
    if (frame->defining && view_is_word(inner.start - 2, "as materialized")) {
        g_ptr_array_add(finder->queries, (void *)g_steal_pointer(&frame->defining));
        frame->in_with = view_is_sign(finder->at, ',');
    } else if (inner.is_source) {
        read_alias(finder);
    }
    return true;
}

static void read_with(Finder *finder)
{
    Frame *frame = top(finder);
    const ViewToken *name = finder->at++;
    if (frame->defining)
        return;
    if (view_is_word(name, "recursive")) {
        frame->recursive = true;
        return;
    }
    frame->defining = name;
    mark(finder, name, VIEW_ROLE_LOCAL);
    if (frame->recursive)
        g_ptr_array_add(finder->queries, (void *)name);
}

static void expect_table(Frame *frame)
{
    frame->in_from = frame->wants_table = true;
    frame->in_lateral_view = frame->in_values = false;
}

/* Whether the next token was a keyword that shapes the query. */
static bool read_keyword(Finder *finder)
{
    Frame *frame = top(finder);
    const ViewToken *word = finder->at;
    bool first = word == frame->start;
    if (view_is_sign(word + 1, '.') || view_is_sign(word - 1, '.'))
        return false;
    if (view_is_word(word, "select") || (first && view_is_word(word, "values"))) {
        begin_query(finder);
        frame->in_from = frame->wants_table = false;
    } else if (view_is_word(word, "with") && (first || view_is_word(word - 1, SET_OPERATORS " all"))) {
        begin_query(finder);
        frame->in_with = true;
    } else if (view_is_word(word, "from")) {
        bool compares = view_is_word(word - 1, "distinct");
        if (first ? view_is_word(word - 2, "trim") : !frame->is_query || compares)
            return false;
        begin_query(finder);
        expect_table(frame);
    } else if (view_is_word(word, "table") && view_is_name(word + 1) &&
               (first || view_is_word(word - 1, SET_OPERATORS " all distinct") ||
                view_is_sign(word - 1, ')'))) {
        begin_query(finder);
        expect_table(frame);
    } else if (view_is_word(word, "lateral")) {
        frame->in_lateral_view = view_is_word(word + 1, "view");
        frame->lateral = !frame->in_lateral_view;
    } else if (frame->wants_table) {
        if (!view_is_word(word, "values"))
            return false;
        frame->in_values = true;
        frame->wants_table = false;
    } else if (view_is_word(word, "join") && (frame->is_query || frame->is_source)) {
        expect_table(frame);
    } else if (view_is_word(word, SET_OPERATORS) && !first && !view_is_sign(word - 1, '*')) {
        open_scope(finder);
        frame->is_query = true;
    } else if (view_is_word(word, CLAUSES)) {
        frame->in_from = false;
    } else {
        return false;
    }
    finder->at++;
    return true;
}

static bool step(Finder *finder, GError **error)
{
    Frame *frame = top(finder);
    const ViewToken *token = finder->at;
    if (view_is_sign(token, '(') || view_is_sign(token, '[')) {
        open_bracket(finder);
    } else if (view_is_sign(token, ')') || view_is_sign(token, ']')) {
        return close_bracket(finder, error);
    } else if (!view_is_name(token)) {
        if (frame->wants_table)
            return error_fail(error, EINVAL, "'%.*s' stands where a table should", (int)token->text.length,
                              token->text.start);
        if (view_is_sign(token, ',') && frame->in_from && !frame->in_lateral_view &&
            (!frame->in_values || view_is_name(token + 1)))
            expect_table(frame);
        finder->at++;
    } else if (frame->in_with) {
        read_with(finder);
    } else if (token == frame->start && view_is_word(token, "on")) {
        return error_fail(error, EINVAL, "it has a table function, whose ON may name a table");
    } else if (token->kind != VIEW_WORD || !read_keyword(finder)) {
        return frame->wants_table ? read_table(finder, error) : read_expression_name(finder, error);
    }
    return true;
}

ViewRole *view_find_names(const GArray *tokens, const char *catalog, GError **error)
{
    g_autofree ViewRole *roles = g_new0(ViewRole, tokens->len);
    g_autoptr(GArray) frames = g_array_new(false, false, sizeof(Frame));
    g_autoptr(GArray) columns = g_array_new(false, false, sizeof(Path));
    g_autoptr(GPtrArray) queries = g_ptr_array_new();
    g_autoptr(GPtrArray) scopes = g_ptr_array_new_with_free_func(scope_free);
    const ViewToken *all = (const ViewToken *)tokens->data, *first = all + VIEW_MARGIN;
    Finder finder = {all, first, catalog, roles, frames, columns, queries, scopes};
    g_array_append_vals(frames, &(Frame){.start = first}, 1);
    open_scope(&finder);

    while (finder.at->kind != VIEW_END)
        if (!step(&finder, error))
            return NULL;
    if (frames->len > 1 || top(&finder)->wants_table || top(&finder)->in_with) {
        error_set(error, EINVAL, "the query is not complete");
        return NULL;
    }
    for (guint i = 0; i < columns->len; i++)
        resolve_column(&finder, &g_array_index(columns, Path, i));
    return g_steal_pointer(&roles);
}
