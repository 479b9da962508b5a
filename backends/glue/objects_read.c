#include "backends/glue/indexes.h"
#include "backends/glue/objects.h"
#include "backends/glue/statistics.h"
#include "backends/glue/translate.h"

#include <string.h>

enum { PAGE_SIZE = 100, LONGEST_EXPRESSION = 2048 };

const GlueKind *glue_kind(RecordKind kind)
{
    static const GlueKind kinds[] = {
        [RECORD_DATABASE] = {"Database", "Name", "DatabaseInput"},
        [RECORD_TABLE] = {"Table", "Name", "TableInput"},
        [RECORD_FUNCTION] = {"UserDefinedFunction", "FunctionName", "FunctionInput"},
    };
    return &kinds[kind];
}

json_t *glue_request_for(const Glue *glue, const Name *name)
{
    json_t *request = glue_request(glue, name->object ? name->database : NULL, NULL);
    json_set_text(request, glue_kind(name->kind)->name_member, name_own(name));
    return request;
}

/* Glue would refuse some names that a path can have, and would fold others into a different one. */
static bool can_exist(const Glue *glue, const char *name)
{
    return !name || (g_utf8_validate(name, -1, NULL) && !strpbrk(name, G_CSET_A_2_Z) &&
                     limit_check_text(limits_of_name(glue->limits, RECORD_TABLE), name, NULL));
}

bool glue_fetch(Glue *glue, const Call *call, const Name *name, json_t **item, GError **error)
{
    *item = NULL;
    if (!can_exist(glue, name->database) || !can_exist(glue, name->object))
        return true;
    const GlueKind *kind = glue_kind(name->kind);
    g_autofree char *operation = g_strconcat("Get", kind->noun, NULL);
    g_autoptr(json_t) request = glue_request_for(glue, name);
    GError *failure = NULL;
    g_autoptr(json_t) reply = glue_call(glue, call, operation, request, &failure);
    if (!reply)
        return glue_tolerate(failure, ENOENT, error);
    json_t *found = json_object_get(reply, kind->noun);
    const char *spelling = json_get_text(found, kind->name_member);
    if (!spelling)
        return error_fail(error, EIO, "Glue answered %s without a %s", operation, name_kind(name->kind));
    /* A link may come under its target's name. */
    if (g_str_equal(spelling, name_own(name)) || glue_is_link(found)) {
        json_set_text(found, kind->name_member, name_own(name));
        *item = json_incref(found);
    }
    return true;
}

Stored *glue_stored_new(RecordKind kind, json_t *item)
{
    g_autofree char *name = g_strdup(json_get_text(item, glue_kind(kind)->name_member) ?: "");
    char *version = g_strdup(json_get_text(item, "VersionId"));
    double changed =
        json_number_value(json_object_get(item, "UpdateTime") ?: json_object_get(item, "CreateTime"));
    glue_decode(kind, item);
    Stored *stored = stored_new(kind, name, item);
    stored->version = version;
    stored->changed = (gint64)changed;
    return stored;
}

/* What Glue lists in a link to a database is its target's. Showing it would copy it twice, and let `rm -r` of
 * the link drop it. */
static bool hide_if_link(Glue *glue, const Call *call, const char *database, json_t *items, GError **error)
{
    g_autoptr(json_t) item = NULL;
    Name name = name_database(database);
    if (json_array_size(items) > 0 && !glue_fetch(glue, call, &name, &item, error))
        return false;
    if (glue_is_link(item))
        json_array_clear(items);
    return true;
}

bool glue_list(Catalog *catalog, const Call *call, const char *database, GPtrArray *names, GError **error)
{
    Glue *glue = glue_of(catalog);
    if (!can_exist(glue, database))
        return error_fail(error, ENOENT, "there is no such database");
    g_autoptr(json_t) request = glue_request(glue, database, NULL);
    g_autoptr(json_t) found = json_array();
    json_object_update_new(request,
                           json_pack("{s:i,s:[s]}", "MaxResults", PAGE_SIZE, "AttributesToGet", "NAME"));
    for (bool more = true; more;) {
        g_autoptr(json_t) reply =
            glue_call(glue, call, database ? "GetTables" : "GetDatabases", request, error);
        if (!reply)
            return false;
        const json_t *items = json_object_get(reply, database ? "TableList" : "DatabaseList");
        for (size_t i = 0; i < json_array_size(items); i++)
            json_array_append(found, json_object_get(json_array_get(items, i), "Name"));
        more = glue_turn_page(request, reply);
    }
    if (database && !hide_if_link(glue, call, database, found, error))
        return false;
    for (size_t i = 0; i < json_array_size(found); i++)
        g_ptr_array_add(names, g_strdup(json_string_value(json_array_get(found, i)) ?: ""));
    return true;
}

static bool read_all_functions(Glue *glue, const Call *call, const char *database, GPtrArray *found,
                               GError **error)
{
    g_autoptr(json_t) request = glue_request(glue, database, NULL);
    json_object_update_new(request, json_pack("{s:i,s:s}", "MaxResults", PAGE_SIZE, "Pattern", ".*"));
    GError *failure = NULL;
    g_autoptr(json_t) items =
        glue_call_pages(glue, call, "GetUserDefinedFunctions", request, "UserDefinedFunctions", &failure);
    if (error_is(failure, EACCES))
        g_prefix_error(&failure, "cannot read functions (-o without=functions leaves them out): ");
    if (!items)
        return glue_tolerate(failure, ENOENT, error);
    if (!hide_if_link(glue, call, database, items, error))
        return false;
    for (size_t i = 0; i < json_array_size(items); i++)
        g_ptr_array_add(found, glue_stored_new(RECORD_FUNCTION, json_array_get(items, i)));
    return true;
}

/* Each task works on one slot. */
typedef struct Slot {
    const char *name;
    bool settled; /* `item` is known, even if as NULL */
    json_t *item;
    Stored *stored;
} Slot;

typedef struct Reading {
    Glue *glue;
    RecordKind kind;
    const char *database;
    Slot *slots;
    size_t count;
} Reading;

static bool is_about_one_record(const GError *failure)
{
    return error_is(failure, EACCES) || error_is(failure, EINVAL) || error_is(failure, EILSEQ);
}

static bool is_plain(const char *name)
{
    return !name[strspn(name, G_CSET_a_2_z G_CSET_DIGITS "_")];
}

static size_t take_matches(const json_t *items, Slot *slots, size_t count)
{
    size_t taken = 0, index;
    json_t *item;
    json_array_foreach (items, index, item) {
        for (Slot *slot = slots; slot < slots + count; slot++) {
            if (!slot->settled && g_strcmp0(json_get_text(item, "Name"), slot->name) == 0) {
                *slot = (Slot){.name = slot->name, .settled = true, .item = json_incref(item)};
                taken++;
                break;
            }
        }
    }
    return taken;
}

/* Asks for several tables by one pattern. In a large database Glue may give many pages with no match on
 * them, so this goes on only while pages bring something, and leaves the rest to single calls. */
static bool search_tables(const Reading *reading, const Call *call, const char *pattern, Slot *slots,
                          size_t count, GError **error)
{
    g_autoptr(json_t) request = glue_request(reading->glue, reading->database, NULL);
    json_object_update_new(request, json_pack("{s:i,s:s}", "MaxResults", PAGE_SIZE, "Expression", pattern));
    for (size_t taken = 0;;) {
        GError *failure = NULL;
        g_autoptr(json_t) reply = glue_call(reading->glue, call, "GetTables", request, &failure);
        if (!reply && !error_is(failure, ENOENT))
            return glue_tolerate(failure, is_about_one_record(failure) ? error_errno(failure) : 0, error);
        g_clear_error(&failure);
        size_t more = take_matches(json_object_get(reply, "TableList"), slots, count);
        if (!glue_turn_page(request, reply))
            break;
        if (more == 0 || (taken += more) == count)
            return true;
    }
    for (size_t i = 0; i < count; i++)
        slots[i].settled |= is_plain(slots[i].name);
    return true;
}

static bool search_in_groups(const Reading *reading, const Call *call, GError **error)
{
    g_autoptr(GString) pattern = g_string_new(NULL);
    for (size_t first = 0, end = 0; first < reading->count; first = end) {
        g_string_truncate(pattern, 0);
        for (; end < reading->count; end++) {
            const Slot *slot = &reading->slots[end];
            if (slot->settled || !is_plain(slot->name))
                continue;
            if (pattern->len + strlen(slot->name) > LONGEST_EXPRESSION)
                break;
            g_string_append_printf(pattern, "|%s", slot->name);
        }
        if (pattern->len > 0 && strchr(pattern->str + 1, '|') &&
            !search_tables(reading, call, pattern->str + 1, reading->slots + first, end - first, error))
            return false;
    }
    return true;
}

/* Takes `value` and `failure`. A table that has just gone, or that another catalog serves, has no details. */
static bool add_detail(json_t *details, const char *field, const char *word, json_t *value, GError *failure,
                       GError **error)
{
    if (json_array_size(value) > 0)
        json_object_set(details, field, value);
    json_decref(value);
    if (error_is(failure, EACCES) || error_is(failure, EINVAL))
        g_prefix_error(&failure, "cannot read its %s (-o without=%s leaves them out): ", word, word);
    return !failure || glue_tolerate(failure, ENOENT, error);
}

static bool read_details(Glue *glue, const Call *call, const Name *name, const json_t *table, json_t *details,
                         GError **error)
{
    GError *failure = NULL;
    if (glue->indexes && glue_indexes_possible(table)) {
        json_t *indexes = glue_indexes_read(glue, call, name, &failure);
        if (!add_detail(details, "partitionIndexes", "indexes", indexes, g_steal_pointer(&failure), error))
            return false;
    }
    if (!glue->statistics)
        return true;
    g_autoptr(json_t) owner = glue_request(glue, name->database, name->object);
    json_t *statistics = glue_statistics_read(glue, call, owner, glue_statistics_columns(table), &failure);
    return add_detail(details, "columnStatistics", "statistics", statistics, failure, error);
}

static void replace_stored(Slot *slot, Stored *stored)
{
    if (slot->stored) {
        stored->version = g_strdup(slot->stored->version);
        stored->changed = slot->stored->changed;
        stored_unref(slot->stored);
    }
    slot->stored = stored;
}

static bool fill_slot(const Reading *reading, const Call *call, Slot *slot, GError **error)
{
    Name name =
        reading->database ? (Name){reading->kind, reading->database, slot->name} : name_database(slot->name);
    if (!slot->settled && !glue_fetch(reading->glue, call, &name, &slot->item, error))
        return false;
    if (!slot->item)
        return true;
    bool federated = json_object_get(slot->item, "FederatedTable");
    slot->stored = glue_stored_new(name.kind, slot->item);
    g_clear_pointer(&slot->item, json_decref);
    if (name.kind != RECORD_TABLE || federated || !slot->stored->record)
        return true;
    g_autoptr(json_t) details = json_object();
    if (!read_details(reading->glue, call, &name, slot->stored->record, details, error))
        return false;
    if (json_object_size(details) > 0) {
        json_object_update(details, slot->stored->record);
        replace_stored(slot, stored_new(RECORD_TABLE, slot->name, details));
    }
    return true;
}

/* A record that cannot be read does not hide the others. */
static bool read_slot(const Call *call, size_t index, void *data, GError **error)
{
    const Reading *reading = data;
    Slot *slot = &reading->slots[index];
    GError *failure = NULL;
    if (fill_slot(reading, call, slot, &failure))
        return true;
    if (!is_about_one_record(failure) || !(slot->stored || error_is(failure, EILSEQ))) {
        g_propagate_error(error, failure);
        return false;
    }
    replace_stored(slot, stored_new_broken(slot->name, failure));
    return true;
}

bool glue_read(Catalog *catalog, const Call *call, RecordKind kind, const char *database,
               const char *const *names, GPtrArray *found, GError **error)
{
    Glue *glue = glue_of(catalog);
    if (!can_exist(glue, database) || (kind == RECORD_FUNCTION && !glue->functions))
        return true;
    if (!names)
        return read_all_functions(glue, call, database, found, error);
    size_t count = g_strv_length((char **)names);
    g_autofree Slot *slots = g_new0(Slot, count);
    for (size_t i = 0; i < count; i++)
        slots[i] = (Slot){.name = names[i], .settled = !can_exist(glue, names[i])};
    Reading reading = {glue, kind, database, slots, count};
    bool done = (kind != RECORD_TABLE || search_in_groups(&reading, call, error)) &&
                glue_parallel(glue, call, count, read_slot, &reading, error);
    for (size_t i = 0; i < count; i++) {
        json_decref(slots[i].item);
        if (slots[i].stored)
            g_ptr_array_add(found, slots[i].stored);
    }
    return done;
}
