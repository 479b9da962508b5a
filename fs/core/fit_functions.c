#include "fs/core/carry.h"
#include "fs/core/fit_layer.h"

enum { MOST_TRIES = 10 };

json_t *fit_function_notes(Stored *database, GError **error)
{
    if (!database || !record_parameter(database->record, CARRY_PARAMETER))
        return json_object();
    g_autoptr(json_t) record = json_deep_copy(database->record);
    g_autoptr(json_t) note = carry_detach(record, error);
    return note ? json_incref(json_ensure_object(note, "functions")) : NULL;
}

bool fit_read_function_notes(Fit *fit, const Call *call, const char *database, json_t **notes, GError **error)
{
    Name name = name_database(database);
    g_autoptr(Stored) stored = NULL;
    return catalog_get(fit->target.store, call, &name, &stored, error) &&
           (*notes = fit_function_notes(stored, error));
}

static bool save_once(Catalog *store, const Call *call, const Name *function, json_t *function_note,
                      GError **error)
{
    Name name = name_database(function->database);
    g_autoptr(Stored) database = NULL;
    if (!catalog_get(store, call, &name, &database, error) || (database && !stored_check(database, error)))
        return false;
    if (!database)
        return error_fail(error, ENOENT, "the database '%s' does not exist", name.database);
    g_autoptr(json_t) record = json_deep_copy(database->record);
    g_autoptr(json_t) note = carry_detach(record, error);
    if (!note)
        return false;
    json_t *notes = json_ensure_object(note, "functions");
    if (json_object_size(function_note) > 0)
        json_object_set(notes, function->object, function_note);
    else
        json_object_del(notes, function->object);
    if (json_object_size(notes) == 0)
        json_object_del(note, "functions");
    carry_attach(RECORD_DATABASE, store->traits.limits, record, note);
    g_autoptr(json_t) changed = record_normalize(RECORD_DATABASE, record, error);
    return changed && (json_equal(changed, database->record) ||
                       store->ops->put(store, call, &name, changed, database, error));
}

/* Glue has no compare-and-swap for databases, so our own threads take turns. */
static bool take_turn(Fit *fit, const Call *call, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&fit->lock);
    while (fit->saving_notes)
        if (!call_wait_cond(call, &fit->notes_saved, &fit->lock, error))
            return false;
    fit->saving_notes = true;
    return true;
}

bool fit_save_function_note(Fit *fit, const Call *call, const Name *name, json_t *note, GError **error)
{
    if (!take_turn(fit, call, error))
        return false;
    GError *failure = NULL;
    for (int tries = 1; !save_once(fit->target.store, call, name, note, &failure) &&
                        error_is(failure, ESTALE) && tries < MOST_TRIES;
         tries++)
        g_clear_error(&failure);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&fit->lock);
    fit->saving_notes = false;
    g_cond_signal(&fit->notes_saved);
    if (failure)
        g_propagate_error(error, failure);
    return !failure;
}
