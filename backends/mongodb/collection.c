#include "backends/mongodb/collection.h"

#include "backends/model/row_json.h"

bool collection_run(const Collection *collection, const Call *call, bson_t *command, MongoFlags flags,
                    GError **error)
{
    return mongo_run(collection->link, call, collection->database, command, flags, NULL, error);
}

GString *collection_collect(const Collection *collection, const Call *call, bson_t *command, MongoFlags flags,
                            GError **error)
{
    return mongo_collect(collection->link, call, collection->database, command, flags, error);
}

bson_t *collection_find(const Collection *collection, Span filter)
{
    bson_t *command = BCON_NEW("find", BCON_UTF8(collection->name));
    mongo_append_document(command, "filter", filter);
    return command;
}

static CollectionKind kind_of(Span entry)
{
    const char *type = mongo_text(entry, "type");
    if (!entry.length)
        return COLLECTION_MISSING;
    if (g_strcmp0(type, "view") == 0)
        return COLLECTION_VIEW;
    if (g_strcmp0(type, "timeseries") == 0)
        return COLLECTION_TIME_SERIES;
    return mongo_integer(entry, "options.capped") ? COLLECTION_CAPPED : COLLECTION_PLAIN;
}

bool collection_describe(const Collection *collection, const Call *call, CollectionKind *kind,
                         GString *options, GError **error)
{
    bson_t *command =
        BCON_NEW("listCollections", BCON_INT32(1), "filter", "{", "name", BCON_UTF8(collection->name), "}");
    g_autoptr(GString) entry = collection_collect(collection, call, command, MONGO_READ, error);
    if (!entry)
        return false;
    *kind = kind_of(span_of_string(entry));
    Span found = mongo_nested(span_of_string(entry), "options");
    if (options && found.length)
        row_append(options, found.start, found.length);
    return true;
}

bool collection_list(MongoLink *link, const Call *call, const char *database, GPtrArray *names,
                     GError **error)
{
    bson_t *command = BCON_NEW("listCollections", BCON_INT32(1), "nameOnly", BCON_BOOL(true),
                               "authorizedCollections", BCON_BOOL(true));
    g_autoptr(GString) entries = mongo_collect(link, call, database, command, MONGO_READ, error);
    if (!entries)
        return false;
    Span batch = span_of_string(entries);
    for (Span entry; row_next(&batch, &entry);)
        if (mongo_text(entry, "name"))
            g_ptr_array_add(names, g_strdup(mongo_text(entry, "name")));
    return true;
}

static int compare_names(const void *left, const void *right)
{
    return g_strcmp0(mongo_text(*(const Span *)left, "name"), mongo_text(*(const Span *)right, "name"));
}

/* Leaves out what only says where and when the index was built. */
static void append_index(GString *out, Span index)
{
    size_t start = row_open(out);
    CellCursor cursor = row_cells(index);
    for (Cell cell; cell_next(&cursor, &cell);)
        if (!span_is(cell.key, "ns") && !(span_is(cell.key, "v") && cell_integer(&cell) == 2))
            row_put_cell(out, cell.key, &cell);
    row_close(out, start);
}

bool collection_indexes(const Collection *collection, const Call *call, GString *indexes, GError **error)
{
    g_autoptr(GString) all = collection_collect(
        collection, call, BCON_NEW("listIndexes", BCON_UTF8(collection->name)), MONGO_READ, error);
    if (!all)
        return false;
    g_autoptr(GArray) sorted = g_array_new(FALSE, FALSE, sizeof(Span));
    Span batch = span_of_string(all);
    for (Span index; row_next(&batch, &index);)
        if (g_strcmp0(mongo_text(index, "name"), "_id_") != 0 && !mongo_integer(index, "clustered"))
            g_array_append_val(sorted, index);
    g_array_sort(sorted, compare_names);
    for (guint i = 0; i < sorted->len; i++)
        append_index(indexes, g_array_index(sorted, Span, i));
    return true;
}

/* A new command whose arguments are the fields of a document. */
static bson_t *command_with(const char *verb, const Collection *collection, Span arguments)
{
    bson_t *command = BCON_NEW(verb, BCON_UTF8(collection->name));
    g_autoptr(bson_t) rest = arguments.length ? mongo_document(arguments) : bson_new();
    bson_concat(command, rest);
    return command;
}

bool collection_create(const Collection *collection, const Call *call, Span options, GError **error)
{
    return collection_run(collection, call, command_with("create", collection, options), MONGO_WRITE, error);
}

/* Its own name, or the one that MongoDB's shell would give it. The caller frees it. */
static char *name_index(Span index)
{
    if (mongo_text(index, "name"))
        return g_strdup(mongo_text(index, "name"));
    GString *name = g_string_new(NULL);
    CellCursor cursor = row_cells(mongo_nested(index, "key"));
    for (Cell cell; cell_next(&cursor, &cell);) {
        g_string_append_printf(name, "%s%s_", name->len ? "_" : "", cell.key.start);
        if (cell.type == BSON_TYPE_UTF8)
            g_string_append(name, cell_text(&cell).start);
        else
            g_string_append_printf(name, "%d", (int)cell_integer(&cell));
    }
    return g_string_free(name, FALSE);
}

bool collection_add_indexes(const Collection *collection, const Call *call, Span options, Span indexes,
                            GError **error)
{
    if (!indexes.length)
        return true;
    bson_t *command = BCON_NEW("createIndexes", BCON_UTF8(collection->name));
    bson_t list;
    bson_append_array_begin(command, "indexes", -1, &list);
    size_t count = 0;
    for (Span index; row_next(&indexes, &index); count++) {
        g_autoptr(bson_t) whole = mongo_document(index);
        g_autofree char *name = name_index(index);
        if (!mongo_text(index, "name"))
            BSON_APPEND_UTF8(whole, "name", name);
        /* An index is listed without a collation if it compares bytes, but would be made with its
         * collection's. */
        if (mongo_nested(options, "collation").length && !mongo_nested(index, "collation").length)
            BCON_APPEND(whole, "collation", "{", "locale", "simple", "}");
        IndexKey room = {{0}};
        BSON_APPEND_DOCUMENT(&list, row_index_key(&room, count).start, whole);
    }
    bson_append_array_end(command, &list);
    return collection_run(collection, call, command, MONGO_WRITE | MONGO_PATIENT, error);
}

static bool same_cell(const Cell *left, const Cell *right)
{
    return left->type == right->type && span_equal(left->value, right->value);
}

/* Appends the arguments of the collMod that takes the options from `current` to `wanted`. */
static bool plan_options(Span current, Span wanted, bool replace, GString *changes, GError **error)
{
    static const char *const changeable[] = {"validator",
                                             "validationLevel",
                                             "validationAction",
                                             "viewOn",
                                             "pipeline",
                                             "expireAfterSeconds",
                                             "changeStreamPreAndPostImages",
                                             NULL};
    size_t start = row_open(changes);
    CellCursor cursor = row_cells(wanted);
    for (Cell cell; cell_next(&cursor, &cell);) {
        Cell old = row_find(current, cell.key);
        bool of_view = span_is(cell.key, "viewOn") || span_is(cell.key, "pipeline");
        if (same_cell(&cell, &old) && !of_view)
            continue;
        if (!g_strv_contains(changeable, cell.key.start))
            return error_fail(
                error, EINVAL,
                "the option '%s' of an existing collection cannot change (copy its rows to a new one)",
                cell.key.start);
        row_put_cell(changes, cell.key, &cell);
    }
    if (replace && mongo_nested(current, "validator").length && !mongo_nested(wanted, "validator").length)
        row_close(changes, row_open_document(changes, span_of("validator")));
    row_close(changes, start);
    return true;
}

static Span find_index(Span indexes, const char *name)
{
    for (Span index; row_next(&indexes, &index);) {
        g_autofree char *own = name_index(index);
        if (g_strcmp0(own, name) == 0)
            return index;
    }
    return (Span){0};
}

static bool drop_index(const Collection *collection, const Call *call, const char *name, GError **error)
{
    return collection_run(collection, call,
                          BCON_NEW("dropIndexes", BCON_UTF8(collection->name), "index", BCON_UTF8(name)),
                          MONGO_WRITE | MONGO_PATIENT, error);
}

/* Only the server knows whether two spellings of an index mean the same, so it is asked to make the new one.
 */
static bool change_index(const Collection *collection, const Call *call, Span options, Span old, Span wanted,
                         bool replace, GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (span_equal(old, wanted) || collection_add_indexes(collection, call, options, wanted, &failure))
        return true;
    const char *name = mongo_text(old, "name");
    if (!error_is(failure, EEXIST) || !name)
        return error_fail(error, error_errno(failure), "%s", failure->message);
    if (!replace)
        return error_fail(error, EPERM,
                          "the index '%s' differs, and would have to be dropped (mount with -o replace)",
                          name);
    if (!drop_index(collection, call, name, error))
        return false;
    if (collection_add_indexes(collection, call, options, wanted, error))
        return true;
    collection_add_indexes(collection, call, options, old, NULL);
    return false;
}

static bool alter_indexes(const Collection *collection, const Call *call, Span options, Span wanted,
                          bool replace, GError **error)
{
    g_autoptr(GString) current = g_string_new(NULL);
    if (!collection_indexes(collection, call, current, error))
        return false;
    Span rest = wanted;
    for (Span index; row_next(&rest, &index);) {
        g_autofree char *name = name_index(index);
        if (!change_index(collection, call, options, find_index(span_of_string(current), name), index,
                          replace, error))
            return false;
    }
    rest = span_of_string(current);
    for (Span index; replace && row_next(&rest, &index);) {
        const char *name = mongo_text(index, "name");
        if (name && !find_index(wanted, name).length && !drop_index(collection, call, name, error))
            return false;
    }
    return true;
}

bool collection_alter(const Collection *collection, const Call *call, Span options, Span indexes,
                      bool replace, GError **error)
{
    CollectionKind kind;
    g_autoptr(GString) current = g_string_new(NULL);
    g_autoptr(GString) changes = g_string_new(NULL);
    if (!collection_describe(collection, call, &kind, current, error) ||
        !plan_options(span_of_string(current), options, replace, changes, error))
        return false;
    if (kind != COLLECTION_VIEW &&
        !alter_indexes(collection, call, span_of_string(current), indexes, replace, error))
        return false;
    return changes->len == ROW_EMPTY_BYTES ||
           collection_run(collection, call, command_with("collMod", collection, span_of_string(changes)),
                          MONGO_WRITE, error);
}

bool collection_drop(const Collection *collection, const Call *call, GError **error)
{
    g_autoptr(GError) failure = NULL;
    if (collection_run(collection, call, BCON_NEW("drop", BCON_UTF8(collection->name)), MONGO_WRITE,
                       &failure) ||
        error_is(failure, ENOENT))
        return true;
    g_propagate_error(error, g_steal_pointer(&failure));
    return false;
}

bool collection_count(const Collection *collection, const Call *call, Span filter, gint64 *count,
                      GError **error)
{
    g_autoptr(bson_t) match = filter.length ? mongo_document(filter) : bson_new();
    bson_t *command = BCON_NEW("count", BCON_UTF8(collection->name), "query", BCON_DOCUMENT(match));
    g_autoptr(GString) reply = g_string_new(NULL);
    bool sound =
        mongo_run(collection->link, call, collection->database, command, MONGO_PATIENT, reply, error);
    *count = mongo_integer(span_of_string(reply), "n");
    return sound;
}

bool collection_delete(const Collection *collection, const Call *call, Span filter, GError **error)
{
    g_autoptr(bson_t) match = filter.length ? mongo_document(filter) : bson_new();
    bson_t *command = BCON_NEW("delete", BCON_UTF8(collection->name), "deletes", "[", "{", "q",
                               BCON_DOCUMENT(match), "limit", BCON_INT32(0), "}", "]");
    return collection_run(collection, call, command, MONGO_WRITE | MONGO_PATIENT, error);
}

json_t *mongo_to_json(Span document, GError **error)
{
    g_autoptr(GString) text = g_string_new(NULL);
    return row_json_append(text, document, ROW_JSON_DOCUMENT, error) ? json_parse(text->str, text->len, error)
                                                                     : NULL;
}

bool mongo_from_json(const json_t *object, GString *out, GError **error)
{
    if (!object)
        return true;
    g_autoptr(GString) text = g_string_new(NULL);
    json_append(text, object, JSON_COMPACT | JSON_ENCODE_ANY);
    Span rest = span_of_string(text);
    return json_is_object(object) ? row_json_read(&rest, ROW_JSON_DOCUMENT, out, error)
                                  : error_fail(error, EINVAL, "expected an object, not %.60s", text->str);
}
