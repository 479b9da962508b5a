#include "fs/core/sequence_state.h"

#include "backends/model/name.h"

#include <inttypes.h>

/* A component and its longest suffix must fit a file name. */
enum { MAX_COMPONENT_BYTES = 200, MAX_NAME_BYTES = 2000, MAX_PAUSE_MS = 32 };

bool sequence_check_name(const char *name, GError **error)
{
    if (!g_utf8_validate(name, -1, NULL))
        return error_fail(error, EINVAL, "a name must be UTF-8");
    for (const char *at = name; *at; at = g_utf8_next_char(at))
        if (g_unichar_iscntrl(g_utf8_get_char(at)))
            return error_fail(error, EINVAL, "a name cannot hold control characters");
    for (const char *part = name;; part++) {
        size_t length = strcspn(part, "/");
        if (length <= 2 && strspn(part, ".") == length)
            return error_fail(error, EINVAL,
                              "a name cannot start or end with /, or have an empty, . or .. part");
        part += length;
        if (length > MAX_COMPONENT_BYTES || part - name > MAX_NAME_BYTES)
            return error_fail(error, ENAMETOOLONG, "a name has at most %d bytes, and each part of it %d",
                              MAX_NAME_BYTES, MAX_COMPONENT_BYTES);
        if (!*part)
            return true;
    }
}

bool sequence_failed(const char *verb, const char *name, GError **error)
{
    g_autofree char *shown = g_utf8_make_valid(name, -1);
    return error_prefix(error, "cannot %s sequence '%s': ", verb, shown);
}

bool sequence_missing(GError **error)
{
    return error_fail(error, ENOENT, "there is no such sequence");
}

Position sequences_configured(const Sequences *sequences, const char *name)
{
    const gint64 *lo = g_hash_table_lookup(sequences->source->counters->los, name);
    const gint64 *seed = g_hash_table_lookup(sequences->source->counters->seeds, name);
    return (Position){lo ? *lo : 0, seed ? *seed : 0};
}

bool sequences_read(Sequences *sequences, const Call *call, const char *name, Counter *counter,
                    GError **error)
{
    Counters *counters = sequences->source->counters;
    return sequence_check_name(name, error) && counters->ops->read(counters, call, name, counter, error);
}

static bool check_writable(const Sequences *sequences, GError **error)
{
    return !options_flag(sequences->source->options, "ro") ||
           error_fail(error, EROFS, "the source is read-only (leave out -o ro)");
}

/* After a failed attempt: whether it is worth another, for which it has paused. */
static bool may_retry(const Call *call, gint64 deadline, int attempt, GError *failure, GError **error)
{
    if (failure->code == EAGAIN && g_get_monotonic_time() < deadline) {
        g_error_free(failure);
        return attempt == 0 || call_sleep(call, g_random_int_range(0, MIN(attempt + 1, MAX_PAUSE_MS)), error);
    }
    /* A reader would take EAGAIN as a request to poll. */
    if (failure->code == EAGAIN)
        failure->code = ETIMEDOUT;
    g_propagate_error(error, failure);
    return false;
}

static bool plan_change(const Counter *counter, const Change *change, Plan *plan, GError **error)
{
    *plan = (Plan){0};
    if (change->kind == CHANGE_TOUCH && counter->exists)
        return true;
    if (change->kind == CHANGE_TOUCH && !rules_check_history(counter, &(Memory){0}, error))
        return false;
    if (change->kind == CHANGE_TOUCH || change->kind == CHANGE_ADVANCE)
        return rules_plan_advance(counter, &change->memory, &change->given, plan, error);
    return rules_plan_draw(counter, &change->memory, &change->given, change->held, change->count, plan,
                           error) &&
           (counter->exists || change->kind == CHANGE_DRAW_OR_CREATE || sequence_missing(error));
}

static bool try_change(Sequences *sequences, const Call *call, const char *name, const Change *change,
                       Plan *plan, GError **error)
{
    Counters *counters = sequences->source->counters;
    Counter counter;
    if (!sequences_read(sequences, call, name, &counter, error) ||
        !plan_change(&counter, change, plan, error))
        return false;
    if (!plan->writes || change->dry_run)
        return true;
    return check_writable(sequences, error) &&
           counters->ops->write(counters, call, name, &counter, &plan->record, error);
}

bool sequences_change(Sequences *sequences, const Call *call, const char *name, const Change *change,
                      Plan *plan, GError **error)
{
    gint64 deadline = call_deadline(call);
    for (int attempt = 0;; attempt++) {
        GError *failure = NULL;
        if (try_change(sequences, call, name, change, plan, &failure))
            return true;
        if (!may_retry(call, deadline, attempt, failure, error))
            return false;
    }
}

bool sequences_may_delete(const Sequences *sequences, GError **error)
{
    return check_writable(sequences, error) &&
           (options_flag(sequences->source->options, "allow_delete") ||
            error_fail(error, EPERM, "deletes are off (mount with -o allow_delete)"));
}

bool sequences_erase(Sequences *sequences, const Call *call, const char *name, GError **error)
{
    Counters *counters = sequences->source->counters;
    if (!sequence_check_name(name, error) || !sequences_may_delete(sequences, error))
        return false;
    gint64 deadline = call_deadline(call);
    for (int attempt = 0;; attempt++) {
        GError *failure = NULL;
        if (counters->ops->remove(counters, call, name, &failure))
            return true;
        if (error_is(failure, ENOENT)) {
            g_error_free(failure);
            /* An attempt whose answer was lost has done it. */
            return attempt > 0 || sequence_missing(error);
        }
        if (!may_retry(call, deadline, attempt, failure, error))
            return false;
    }
}

bool sequences_get(Sequences *sequences, const Call *call, const char *name, Position *position,
                   GError **error)
{
    Counter counter;
    return (sequences_read(sequences, call, name, &counter, error) &&
            (counter.exists || sequence_missing(error)) &&
            rules_position(&counter, sequences_configured(sequences, name).lo, position, error)) ||
           sequence_failed("read", name, error);
}

bool sequences_draw_once(Sequences *sequences, const Call *call, const char *name, const Position *given,
                         gint64 count, gint64 *first, GError **error)
{
    Change change = {CHANGE_DRAW_OR_CREATE, sequences_configured(sequences, name), .count = count};
    if (given->lo)
        change.given.lo = given->lo;
    if (given->next >= 0)
        change.given.next = given->next;
    Plan plan;
    if (!sequences_change(sequences, call, name, &change, &plan, error))
        return sequence_failed("draw from", name, error);
    *first = plan.range.first;
    return true;
}

bool sequences_copy(Sequences *from, Sequences *to, const Call *call, const char *name, bool dry_run,
                    bool *differs, GError **error)
{
    Position position;
    if (!sequences_get(from, call, name, &position, error))
        return false;
    if (!position.lo) {
        error_set(error, EINVAL, "its LO is unknown (give the source -o properties= with %s.low)", name);
        return sequence_failed("copy", name, error);
    }
    return dry_run ? sequences_preview(to, call, name, &position, differs, error)
                   : sequences_advance(to, call, name, &position, differs, error);
}

bool sequences_advance_change(const Sequences *sequences, const char *name, const Position *wanted,
                              Change *change, GError **error)
{
    Position configured = sequences_configured(sequences, name);
    if (wanted->lo && configured.lo && wanted->lo != configured.lo)
        return error_fail(error, EINVAL, "LO %" PRId64 " conflicts with %" PRId64 " in the properties file",
                          wanted->lo, configured.lo);
    *change = (Change){.kind = CHANGE_ADVANCE,
                       .given = {MAX(wanted->lo, configured.lo), MAX(wanted->next, configured.next)}};
    return true;
}

bool sequences_preview(Sequences *sequences, const Call *call, const char *name, const Position *wanted,
                       bool *would_write, GError **error)
{
    Change change;
    Plan plan;
    if (!sequences_advance_change(sequences, name, wanted, &change, error))
        return sequence_failed("set", name, error);
    change.dry_run = true;
    if (!sequences_change(sequences, call, name, &change, &plan, error))
        return sequence_failed("set", name, error);
    *would_write = plan.writes;
    return true;
}

typedef struct Walk {
    const char *folder;
    GPtrArray *folders, *names;
} Walk;

static void collect(const char *component, bool is_folder, void *data)
{
    Walk *walk = data;
    g_ptr_array_add(is_folder ? walk->folders : walk->names,
                    g_build_path("/", walk->folder, component, NULL));
}

GPtrArray *sequences_list(Sequences *sequences, const Call *call, GError **error)
{
    Counters *counters = sequences->source->counters;
    g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(folders, g_strdup(""));
    for (guint i = 0; i < folders->len; i++) {
        Walk walk = {folders->pdata[i], folders, names};
        if (!counters->ops->list(counters, call, walk.folder, collect, &walk, error))
            return NULL;
    }
    g_ptr_array_sort(names, name_compare_indirect);
    return g_steal_pointer(&names);
}
