#include "fs/mount/view_ddl.h"

#include "backends/formats/ddl_read.h"
#include "backends/formats/ddl_write.h"
#include "backends/model/record.h"
#include "fs/core/rows.h"
#include "fs/mount/view_catalog_kinds.h"

static GString *statement_of(View *view, const Name *name, const json_t *table, GError **error)
{
    g_autoptr(json_t) located = rows_locate(view_catalog_source(view), name, table);
    g_autoptr(GString) sql = g_string_new(NULL);
    return ddl_append_create(sql, name->object, located, error) ? g_steal_pointer(&sql) : NULL;
}

static bool render(View *view, const Call *call, const Path *path, Content *out, GError **error)
{
    g_auto(PathName) name = path_name(path, 2);
    g_autoptr(Stored) table = view_catalog_table(view, call, path, error);
    g_autoptr(GString) sql = table ? statement_of(view, &name.name, table->record, error) : NULL;
    return sql && content_append(out, sql->str, sql->len, error);
}

typedef struct Statement {
    Definition base;
    GString *text;
    bool created; /* by an earlier commit of this file, which a longer statement may now correct */
    bool needless;
} Statement;

static bool feed(Intake *intake, const Call *call, const char *bytes, size_t length, GError **error)
{
    (void)call;
    GString *text = ((Statement *)intake)->text;
    return ddl_check_size(text->len + length, error) && g_string_append_len(text, bytes, (gssize)length);
}

/* What Hive fills in when it runs the statement. Gives a new canonical record. */
static json_t *complete(Catalog *catalog, const Call *call, const Name *name, json_t *record, GError **error)
{
    record_set_time(record, "createTime", g_get_real_time() / G_USEC_PER_SEC);
    json_t *descriptor = json_object_get(record, "storageDescriptor");
    if (!json_get_text(descriptor, "location")) {
        Name parent = name_database(name->database);
        g_autoptr(Stored) database = NULL;
        if (!catalog_get(catalog, call, &parent, &database, error))
            return NULL;
        const char *root = database ? json_get_text(database->record, "locationUri") : NULL;
        g_autofree char *folder = name_escape(name->object);
        g_autofree char *location = root ? g_build_path("/", root, folder, NULL) : NULL;
        json_set_text(descriptor, "location", location);
    }
    return record_normalize(RECORD_TABLE, record, error);
}

static bool defines_alike(View *view, const Name *name, const json_t *left, const json_t *right)
{
    g_autoptr(GString) left_sql = statement_of(view, name, left, NULL);
    g_autoptr(GString) right_sql = statement_of(view, name, right, NULL);
    return left_sql && right_sql && g_string_equal(left_sql, right_sql);
}

static bool finish(Intake *intake, const Call *call, GError **error)
{
    Statement *statement = (Statement *)intake;
    Definition *definition = &statement->base;
    const Name *name = &definition->name.name;
    Catalog *catalog = view_catalog_source(definition->view)->catalog;
    bool if_not_exists;
    g_autoptr(json_t) read =
        ddl_read(statement->text->str, statement->text->len, name, &if_not_exists, error);
    g_autoptr(json_t) record = read ? complete(catalog, call, name, read, error) : NULL;
    g_autoptr(Stored) existing = NULL;
    if (!record || (!statement->created && !catalog_get(catalog, call, name, &existing, error)))
        return false;
    /* A statement says less than a record, so putting it over one would lose the rest. */
    if (existing && (!existing->record ||
                     !(if_not_exists || defines_alike(definition->view, name, record, existing->record))))
        return error_fail(error, EEXIST,
                          "the table exists with another definition (to change it, edit table.json)");
    statement->needless = existing != NULL;
    json_decref(definition->record);
    definition->record = json_incref(existing ? existing->record : record);
    return statement->needless || definition_check(definition, call, error);
}

static bool store(Intake *intake, const Call *call, Commit *commit, GError **error)
{
    Statement *statement = (Statement *)intake;
    if (statement->needless)
        return true;
    if (!definition_commit(intake, call, commit, error))
        return false;
    statement->created = true;
    return true;
}

static void free_statement(Intake *intake)
{
    Statement *statement = (Statement *)intake;
    definition_release(&statement->base);
    g_string_free(statement->text, TRUE);
    g_free(statement);
}

static Intake *begin(View *view, const Call *call, const Path *path, const Writing *writing, GError **error)
{
    static const IntakeOps ops = {.feed = feed, .finish = finish, .commit = store, .free = free_statement};
    (void)call, (void)writing, (void)error;
    Statement *statement = g_new0(Statement, 1);
    definition_init(&statement->base, &ops, view, path);
    statement->text = g_string_new(NULL);
    return &statement->base.base;
}

const Kind view_ddl_kind = {
    .render = render, .begin = begin, .unlink_hides = view_catalog_always, .defines = true};
