#include "fs/core/sequence_rules.h"

#include <inttypes.h>

static bool overflow(GError **error)
{
    return error_fail(error, EOVERFLOW, "its ids would pass %" PRId64 ", the largest that 64 bits hold",
                      G_MAXINT64);
}

/* The first id of the block after `hi`. Ids are never negative, whatever another client stored. */
static bool end_of_block(gint64 hi, gint64 lo, gint64 *end, GError **error)
{
    if (hi >= G_MAXINT64 / lo)
        return overflow(error);
    *end = (MAX(hi, -1) + 1) * lo;
    return true;
}

/* The block that holds the id before `end`. */
static gint64 block_before(gint64 end, gint64 lo)
{
    return end ? (end - 1) / lo : -1;
}

static gint64 recorded_next(const CounterRecord *record)
{
    return record->first ? record->first : (record->hi + 1) * record->lo;
}

static bool is_as_recorded(const Counter *counter)
{
    return counter->exists && counter->record.lo && !counter->remade && counter->hi == counter->record.hi;
}

/* The lowest id that nobody holds, if those who drew since our last write used `lo`. */
static bool next_id(const Counter *counter, gint64 lo, gint64 *next, GError **error)
{
    *next = is_as_recorded(counter) ? recorded_next(&counter->record) : 0;
    return is_as_recorded(counter) || !counter->exists || end_of_block(counter->hi, lo, next, error);
}

/* The LO that binds. It is 0 if none is recorded, or if the record speaks of an earlier counter. */
static gint64 recorded_lo(const Counter *counter)
{
    return counter->remade ? 0 : counter->record.lo;
}

static bool choose_lo(const Counter *counter, gint64 given, gint64 *lo, GError **error)
{
    gint64 recorded = counter->exists ? recorded_lo(counter) : 0;
    /* `cp -r` may create NAME.seq before it sends the LO in NAME.json. */
    bool may_change = is_as_recorded(counter) && counter->record.assumed;
    if (given && recorded && given != recorded && !may_change)
        return error_fail(error, EINVAL,
                          "its LO is %" PRId64
                          ", and clients with different LOs issue the same ids (give %" PRId64
                          " instead of %" PRId64 ")",
                          recorded, recorded, given);
    if (!given && !recorded && counter->exists)
        return error_fail(
            error, EINVAL,
            "another client made its counter, and its LO is unknown (give the LO that client uses, "
            "200 by default: write {\"lo\": N} to NAME.json, or use --lo or -o properties=)");
    *lo = given ? given : counter->record.lo ? counter->record.lo : SEQUENCE_DEFAULT_LO;
    return true;
}

/* The record to start from. */
static CounterRecord base_record(const Counter *counter, gint64 lo)
{
    gint64 birth = counter->record.birth;
    if (!birth)
        birth = ((gint64)g_random_int_range(1, G_MAXINT32) << 20) + g_random_int_range(0, 1 << 20);
    return (CounterRecord){.lo = lo, .birth = birth};
}

static const char *fault_in_history(const Counter *counter, const Memory *memory)
{
    const CounterRecord *record = &counter->record;
    gint64 next;
    if (!counter->exists)
        return record->lo || memory->birth ? "was deleted" : NULL;
    if (counter->remade || (memory->birth && memory->birth != record->birth))
        return "was made anew";
    if (record->lo &&
        (counter->hi < record->hi || (next_id(counter, record->lo, &next, NULL) && next < memory->next)))
        return "went back";
    return NULL;
}

bool rules_check_history(const Counter *counter, const Memory *memory, GError **error)
{
    const char *fault = fault_in_history(counter, memory);
    return !fault ||
           error_fail(
               error, ESTALE,
               "its counter %s after ids up to %" PRId64
               " were reserved (to go on, write its lo and a next above every id in use to NAME.json; to "
               "start again, use `catalogfs seq rm`)",
               fault, MAX(memory->next, recorded_next(&counter->record)));
}

bool rules_position(const Counter *counter, gint64 given_lo, Position *position, GError **error)
{
    position->lo = recorded_lo(counter) ? recorded_lo(counter) : given_lo;
    if (!next_id(counter, MAX(position->lo, 1), &position->next, error))
        return false;
    /* A copy of a counter that went back must not go back with it. */
    if (position->lo)
        position->next = MAX(position->next, recorded_next(&counter->record));
    return true;
}

bool rules_plan_advance(const Counter *counter, const Memory *memory, const Position *wanted, Plan *plan,
                        GError **error)
{
    gint64 lo, next, end;
    if (!choose_lo(counter, wanted->lo, &lo, error) || !next_id(counter, lo, &next, error))
        return false;
    next = MAX(MAX(next, wanted->next), MAX(memory->next, recorded_next(&counter->record)));
    *plan = (Plan){.record = base_record(counter, lo)};
    plan->record.hi = block_before(next, lo);
    plan->record.first = next % lo ? next : 0;
    plan->record.assumed =
        !wanted->lo &&
        (counter->record.lo ? is_as_recorded(counter) && counter->record.assumed : !memory->birth);
    if (!end_of_block(plan->record.hi, lo, &end, error))
        return false;
    plan->writes = !is_as_recorded(counter) || !counter_record_equal(&plan->record, &counter->record);
    /* Others' draws are no reason to write. */
    if (counter->exists && recorded_lo(counter) && counter->hi > counter->record.hi && end == next &&
        plan->record.hi == counter->hi)
        plan->writes = false;
    return true;
}

bool rules_plan_draw(const Counter *counter, const Memory *memory, const Position *given, Range held,
                     gint64 count, Plan *plan, GError **error)
{
    gint64 lo, next, needed;
    if (!rules_check_history(counter, memory, error) || !choose_lo(counter, given->lo, &lo, error) ||
        !next_id(counter, lo, &next, error))
        return false;
    *plan = (Plan){.record = base_record(counter, lo), .writes = true};
    plan->range.first = MAX(held.end == next ? held.first : next, given->next);
    if (__builtin_add_overflow(plan->range.first, count, &needed))
        return overflow(error);
    plan->record.hi = block_before(MAX(needed, next), lo);
    return end_of_block(plan->record.hi, lo, &plan->range.end, error);
}
