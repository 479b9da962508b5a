#include "backends/glue/indexes.h"
#include "backends/glue/objects.h"
#include "backends/glue/statistics.h"
#include "backends/glue/translate.h"

enum { UPDATE_TRIES = 5 };

static const char PERMISSIONS[] = "CreateTableDefaultPermissions";

/* Whether two records would be sent as the same input. */
static bool same_input(const Name *name, const json_t *left, const json_t *right)
{
    g_autoptr(json_t) left_input = glue_encode_input(name, left);
    g_autoptr(json_t) right_input = glue_encode_input(name, right);
    return json_equal(left_input, right_input);
}

static Stored *fetch_existing(Glue *glue, const Call *call, const Name *name, json_t **permissions,
                              GError **error)
{
    g_autoptr(json_t) item = NULL;
    if (glue_fetch(glue, call, name, &item, error) && !item)
        error_set(error, ESTALE, "it was dropped meanwhile");
    if (permissions)
        *permissions = json_incref(json_object_get(item, PERMISSIONS));
    return item ? glue_stored_new(name->kind, item) : NULL;
}

static bool create(Glue *glue, const Call *call, const Name *name, const json_t *record, GError **error)
{
    const GlueKind *kind = glue_kind(name->kind);
    const json_t *indexes = json_object_get(record, "partitionIndexes");
    g_autofree char *operation = g_strconcat("Create", kind->noun, NULL);
    g_autoptr(json_t) request = glue_request(glue, name->object ? name->database : NULL, NULL);
    json_object_set_new(request, kind->input_member, glue_encode_input(name, record));
    if (indexes)
        json_object_set_new(request, "PartitionIndexes", glue_indexes_encode(indexes));
    bool repeated = false;
    GError *failure = NULL;
    if (glue_do(glue, call, operation, request, &repeated, &failure))
        return true;
    /* What is in the way may be the work of our own first try, whose answer was lost. */
    g_autoptr(Stored) now =
        repeated && error_is(failure, EEXIST) ? fetch_existing(glue, call, name, NULL, NULL) : NULL;
    return glue_tolerate(failure, now && same_input(name, now->record, record) ? EEXIST : 0, error);
}

static bool fail_stale(GError **error)
{
    return error_fail(error, ESTALE, "someone else changed it in Glue meanwhile (read it again)");
}

/* These have no version, so the best check is a fresh read just before. */
static bool update_unversioned(Glue *glue, const Call *call, const Name *name, const json_t *record,
                               const Stored *previous, GError **error)
{
    g_autoptr(json_t) permissions = NULL;
    g_autoptr(Stored) now = fetch_existing(glue, call, name, &permissions, error);
    if (!now)
        return false;
    if (!json_same(now->record, previous->record))
        return fail_stale(error);
    const GlueKind *kind = glue_kind(name->kind);
    json_t *input = glue_encode_input(name, record);
    /* Left out, an empty list would turn into the account's default, which may be wider. */
    if (permissions && !json_object_get(input, PERMISSIONS) && !glue_is_link(record))
        json_object_set(input, PERMISSIONS, permissions);
    g_autofree char *operation = g_strconcat("Update", kind->noun, NULL);
    g_autoptr(json_t) request = glue_request_for(glue, name);
    json_object_set_new(request, kind->input_member, input);
    return glue_do(glue, call, operation, request, NULL, error);
}

static bool update_table(Glue *glue, const Call *call, const Name *name, const json_t *record,
                         const Stored *previous, GError **error)
{
    g_autoptr(json_t) request = glue_request(glue, name->database, NULL);
    json_object_set_new(request, "TableInput", glue_encode_input(name, record));
    json_object_set_new(request, "SkipArchive", json_boolean(!glue->archive));
    json_set_text(request, "VersionId", previous->version);
    for (int attempt = 0;; attempt++) {
        GError *failure = NULL;
        if (glue_do(glue, call, "UpdateTable", request, NULL, &failure))
            return true;
        if (!glue_tolerate(failure, ESTALE, error))
            return false;
        g_autoptr(Stored) now = fetch_existing(glue, call, name, NULL, error);
        if (!now)
            return false;
        /* The new version may be our own, if the answer to a first try was lost. */
        if (g_strcmp0(now->version, previous->version) != 0)
            return same_input(name, now->record, record) || fail_stale(error);
        if (attempt + 1 == UPDATE_TRIES)
            return error_fail(error, EBUSY, "Glue says that others keep changing it (try again later)");
        if (!aws_back_off(call, attempt, error))
            return false;
    }
}

/* The definition goes first: it is the step that notices another writer. */
static bool put_table(Glue *glue, const Call *call, const Name *name, const json_t *record,
                      const Stored *previous, GError **error)
{
    const json_t *old = previous ? previous->record : NULL;
    const json_t *indexes = json_object_get(record, "partitionIndexes");
    const json_t *old_indexes = json_object_get(old, "partitionIndexes");
    if (previous ? !update_table(glue, call, name, record, previous, error) ||
                       !glue_indexes_drop(glue, call, name, old_indexes, indexes, error) ||
                       !glue_indexes_create(glue, call, name, indexes, old_indexes, error)
                 : !create(glue, call, name, record, error))
        return false;
    g_autoptr(json_t) owner = glue_request(glue, name->database, name->object);
    return glue_statistics_write(glue, call, owner, json_object_get(record, "columnStatistics"),
                                 json_object_get(old, "columnStatistics"), error);
}

/* Glue would drop the tables with their database, and one may have come since the caller looked. */
static bool check_empty(Catalog *catalog, const Call *call, const char *database, GError **error)
{
    g_autoptr(GPtrArray) tables = g_ptr_array_new_with_free_func(g_free);
    return glue_list(catalog, call, database, tables, error) &&
           (tables->len == 0 || error_fail(error, ENOTEMPTY, "it still has tables"));
}

/* `mkdir` has made a plain database by the time its record says that it is a link, and Glue does not turn one
 * into the other. */
static bool replace_with_link(Catalog *catalog, const Call *call, const Name *name, const json_t *record,
                              GError **error)
{
    Glue *glue = glue_of(catalog);
    g_autoptr(GPtrArray) functions = catalog_functions(catalog, call, name->database, error);
    if (!functions)
        return false;
    if (!glue->functions || functions->len > 0)
        return error_fail(error, ENOTEMPTY, "only a database that is known to be empty can become a link");
    return (glue_drop(catalog, call, name, error) || error_prefix(error, "it cannot become a link: ")) &&
           create(glue, call, name, record, error);
}

bool glue_put(Catalog *catalog, const Call *call, const Name *name, const json_t *record, Stored *previous,
              GError **error)
{
    Glue *glue = glue_of(catalog);
    if (name->kind == RECORD_TABLE)
        return put_table(glue, call, name, record, previous, error);
    if (previous && glue_is_link(record) && !glue_is_link(previous->record))
        return replace_with_link(catalog, call, name, record, error);
    return previous ? update_unversioned(glue, call, name, record, previous, error)
                    : create(glue, call, name, record, error);
}

bool glue_drop(Catalog *catalog, const Call *call, const Name *name, GError **error)
{
    Glue *glue = glue_of(catalog);
    if (name->kind == RECORD_DATABASE && !check_empty(catalog, call, name->database, error))
        return false;
    g_autofree char *operation = g_strconcat("Delete", glue_kind(name->kind)->noun, NULL);
    g_autoptr(json_t) request = glue_request_for(glue, name);
    bool repeated = false;
    GError *failure = NULL;
    return glue_do(glue, call, operation, request, &repeated, &failure) ||
           glue_tolerate(failure, repeated ? ENOENT : 0, error);
}
