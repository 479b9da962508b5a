/* The arithmetic of HiLo: what a counter means, and what to write to it. All calls are pure.
 *
 * Block `hi` is the ids from hi*LO to hi*LO+LO-1. A floor inside a block claims that whole block, so that
 * clients who know no floors stay above it, and the record offers its upper part to our next draw. */
#pragma once

#include "fs/core/sequence.h"

/* The ids from `first` up to, but without, `end`. */
typedef struct Range {
    gint64 first, end;
} Range;

/* What a process knows of a sequence that it has drawn from; zero before that. */
typedef struct Memory {
    gint64 birth;
    gint64 next; /* ids below this were issued */
} Memory;

/* The record to write, unless it equals the one that was read. */
typedef struct Plan {
    CounterRecord record;
    bool writes;
    Range range; /* what a draw owns once it is written */
} Plan;

/* Fails with ESTALE if the counter vanished, went back or was made anew. */
bool rules_check_history(const Counter *counter, const Memory *memory, GError **error);

/* `given_lo` is used if none is recorded. */
bool rules_position(const Counter *counter, gint64 given_lo, Position *position, GError **error);

/* Plans a move to at least `wanted->next`, and beyond all that the record and `memory` know to be issued. */
bool rules_plan_advance(const Counter *counter, const Memory *memory, const Position *wanted, Plan *plan,
                        GError **error);

/* Plans a draw of at least `count` consecutive ids, none below `given->next`. The range starts with `held`,
 * the drawer's unused ids, if the counter still stands at its end. */
bool rules_plan_draw(const Counter *counter, const Memory *memory, const Position *given, Range held,
                     gint64 count, Plan *plan, GError **error);
