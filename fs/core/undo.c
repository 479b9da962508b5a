#include "fs/core/undo.h"

#include "fs/core/layer.h"
#include "fs/core/undo_log.h"

const OptionSpec undo_options[] = {
    {"undo_days", OPTION_NUMBER, "N", "keep what `catalogfs undo` needs for N days (30); 0 saves nothing"},
    {0},
};

typedef struct Recorder {
    Catalog base;
    CatalogOps ops; /* with the optional ones that `below` has */
    Catalog *below;
    UndoLog *log;
} Recorder;

static Catalog *below_of(Catalog *catalog)
{
    return ((Recorder *)catalog)->below;
}

static bool not_saved(GError **error)
{
    return error_prefix(error,
                        "nothing was changed, since it could not be saved for undo (-o undo_days=0 does "
                        "without): ");
}

/* Passes on the store's error. After a refusal the change is known not to have happened; after a timeout it
 * may have. */
static bool store_failed(Recorder *self, UndoPlace place, GError *why, GError **error)
{
    static const int refusals[] = {EEXIST, ESTALE, EINVAL,       ENOENT,  EACCES,   EPERM,
                                   EROFS,  EDQUOT, ENAMETOOLONG, ENOTSUP, ENOTEMPTY};
    for (size_t i = 0; i < G_N_ELEMENTS(refusals); i++)
        if (error_is(why, refusals[i]))
            undo_log_cancel(self->log, place);
    g_propagate_error(error, why);
    return false;
}

static bool refuse_broken(const Name *name, const Stored *stored, GError **error)
{
    g_autofree char *what = name_describe(name);
    error_set(error, EIO, "%s cannot be read: %s", what, stored->broken->message);
    return not_saved(error);
}

static bool recorder_put(Catalog *catalog, const Call *call, const Name *name, const json_t *record,
                         Stored *previous, GError **error)
{
    Recorder *self = (Recorder *)catalog;
    /* Writing over a record that cannot be read repairs it, and there is nothing to go back to. */
    if (previous && previous->broken)
        return self->below->ops->put(self->below, call, name, record, previous, error);
    UndoPlace place;
    if (!undo_log_record(self->log, name, previous ? previous->record : NULL, record, NULL, &place, error) ||
        (previous && !undo_log_flush(self->log, error)))
        return not_saved(error);
    GError *why = NULL;
    return self->below->ops->put(self->below, call, name, record, previous, &why) ||
           store_failed(self, place, why, error);
}

/* A database takes its functions with it. */
static bool save_functions(Recorder *self, const Call *call, const char *database, GError **error)
{
    g_autoptr(GPtrArray) functions = catalog_functions(self->below, call, database, error);
    for (guint i = 0; functions && i < functions->len; i++) {
        Stored *function = functions->pdata[i];
        Name name = name_function(database, function->name);
        if (function->broken)
            return refuse_broken(&name, function, error);
        if (!undo_log_record(self->log, &name, function->record, NULL, NULL, &(UndoPlace){0}, error))
            return not_saved(error);
    }
    return functions != NULL;
}

static bool recorder_drop(Catalog *catalog, const Call *call, const Name *name, GError **error)
{
    Recorder *self = (Recorder *)catalog;
    g_autoptr(Stored) current = NULL;
    if (!catalog_get(self->below, call, name, &current, error))
        return false;
    if (!current)
        return self->below->ops->drop(self->below, call, name, error);
    if (current->broken)
        return refuse_broken(name, current, error);
    g_autoptr(PartitionSet) partitions = NULL;
    if (name->kind == RECORD_TABLE &&
        !(partitions = catalog_partitions(self->below, call, name, current, NULL, error)))
        return not_saved(error);
    if (name->kind == RECORD_DATABASE && !save_functions(self, call, name->database, error))
        return false;
    UndoPlace place;
    if (!undo_log_record(self->log, name, current->record, NULL, partitions, &place, error) ||
        !undo_log_flush(self->log, error))
        return not_saved(error);
    GError *why = NULL;
    return self->below->ops->drop(self->below, call, name, &why) || store_failed(self, place, why, error);
}

static bool recorder_put_partitions(Catalog *catalog, const Call *call, const Name *name, Stored *table,
                                    const PartitionChanges *changes, GError **error)
{
    Recorder *self = (Recorder *)catalog;
    bool destroys = partition_set_count(changes->updated) + partition_set_count(changes->dropped) > 0;
    if (!undo_log_partitions(self->log, name, changes, error) ||
        (destroys && !undo_log_flush(self->log, error)))
        return not_saved(error);
    return self->below->ops->put_partitions(self->below, call, name, table, changes, error);
}

static bool recorder_list(Catalog *catalog, const Call *call, const char *database, GPtrArray *names,
                          GError **error)
{
    Catalog *below = below_of(catalog);
    return below->ops->list(below, call, database, names, error);
}

static bool recorder_read(Catalog *catalog, const Call *call, RecordKind kind, const char *database,
                          const char *const *names, GPtrArray *found, GError **error)
{
    Catalog *below = below_of(catalog);
    return below->ops->read(below, call, kind, database, names, found, error);
}

static bool recorder_scan_partitions(Catalog *catalog, const Call *call, const Name *name, Stored *table,
                                     const PartitionQuery *query, PartitionSet *out, GError **error)
{
    Catalog *below = below_of(catalog);
    return below->ops->scan_partitions(below, call, name, table, query, out, error);
}

static bool recorder_adapt(Catalog *catalog, const Call *call, const Name *name, RecordKind kind,
                           json_t *record, Stored *previous, GError **error)
{
    Catalog *below = below_of(catalog);
    return below->ops->adapt(below, call, name, kind, record, previous, error);
}

static bool recorder_changes(Catalog *catalog, const Call *call, gint64 *position, CatalogNotice notice,
                             void *data, GError **error)
{
    Catalog *below = below_of(catalog);
    return below->ops->changes(below, call, position, notice, data, error);
}

static bool recorder_check(Catalog *catalog, const Call *call, const Name *name, const json_t *record,
                           Stored *previous, bool *carried, GError **error)
{
    Catalog *below = below_of(catalog);
    return below->ops->check(below, call, name, record, previous, carried, error);
}

static bool recorder_check_partition(Catalog *catalog, const Call *call, const Name *name,
                                     const json_t *table, const Partition *partition, bool *carried,
                                     GError **error)
{
    Catalog *below = below_of(catalog);
    return below->ops->check_partition(below, call, name, table, partition, carried, error);
}

static void recorder_free(Catalog *catalog)
{
    Recorder *self = (Recorder *)catalog;
    catalog_free(self->below);
    undo_log_free(self->log);
    g_free(self);
}

/* Only options that a table declares are kept, and none of those holds a secret. */
static void keep_options(json_t *kept, const Options *options, const OptionSpec *specs)
{
    for (const OptionSpec *spec = specs; spec && spec->name; spec++) {
        if (spec->type == OPTION_FLAG) {
            if (options_flag(options, spec->name))
                json_object_set_new(kept, spec->name, json_true());
            continue;
        }
        g_autoptr(json_t) values = json_array();
        for (const char *const *value = options_texts(options, spec->name); *value; value++)
            json_array_append_new(values, json_string(*value));
        if (json_array_size(values) > 0)
            json_object_set(kept, spec->name, values);
    }
}

Catalog *undo_wrap(Catalog *below, const Source *source, GError **error)
{
    (void)error;
    gint64 days = options_number(source->options, "undo_days", UNDO_DEFAULT_DAYS);
    /* Dropping a table there destroys its rows, which no saved definition brings back. */
    if (days == 0 || below->traits.rows)
        return below;

    json_t *options = json_object();
    keep_options(options, source->options, source_options);
    keep_options(options, source->options, undo_options);
    for (const Driver *const *driver = source_drivers; *driver; driver++)
        keep_options(options, source->options, (*driver)->options);
    g_autofree char *label = g_utf8_make_valid(source->label, -1);

    Recorder *self = g_new0(Recorder, 1);
    self->log = undo_log_new(json_pack("{ss si ss ss so sI}", "format", UNDO_FORMAT, "version", UNDO_VERSION,
                                       "source", label, "id", source->id, "options", options, "days",
                                       (json_int_t)days));
    static const CatalogOps all = {
        .list = recorder_list,
        .read = recorder_read,
        .put = recorder_put,
        .drop = recorder_drop,
        .scan_partitions = recorder_scan_partitions,
        .put_partitions = recorder_put_partitions,
        .free = recorder_free,
        .adapt = recorder_adapt,
        .changes = recorder_changes,
        .check = recorder_check,
        .check_partition = recorder_check_partition,
    };
    self->ops = layer_ops(all, below);
    self->base = (Catalog){&self->ops, below->traits};
    self->below = below;
    return &self->base;
}
