/* What a sync tells: a line for each event, a progress bar and a summary, as text or JSON lines. Thread-safe.
 */
#pragma once

#include "backends/model/json.h"
#include "backends/model/name.h"

typedef enum SyncKind {
    SYNC_DATABASE = RECORD_DATABASE,
    SYNC_TABLE = RECORD_TABLE,
    SYNC_FUNCTION = RECORD_FUNCTION,
    SYNC_PARTITION = RECORD_PARTITION,
    SYNC_SEQUENCE,
    SYNC_ROW,
    SYNC_RUN, /* the sync as a whole */
    SYNC_KIND_COUNT,
} SyncKind;

typedef enum SyncOutcome {
    SYNC_CREATED,
    SYNC_UPDATED,
    SYNC_UNCHANGED,
    SYNC_DELETED,
    SYNC_CARRIED, /* created or updated too, with a part in `catalogfs.original` */
    SYNC_EXTRA,   /* only the target has it, and keeps it */
    SYNC_CONFLICT,
    SYNC_FAILED,
    SYNC_OUTCOME_COUNT,
} SyncOutcome;

/* The strings and values are borrowed, and all but the first two members are optional. */
typedef struct SyncEvent {
    SyncKind kind;
    SyncOutcome outcome;
    const Name *name; /* at the target; the table's for partitions and rows, and a sequence is a database */
    const char *partition;
    size_t count; /* 0 for one object that is named; else how many the event stands for */
    size_t carried;
    const char *reason;
    const json_t *target, *source; /* whose differences are shown, if both are given */
    bool minor;                    /* one of many alike: text leaves it out unless it is verbose */
} SyncEvent;

typedef struct SyncStyle {
    bool plan;    /* nothing is written: every change is shown, and all on standard output */
    bool verbose; /* every change is shown */
    bool json;
} SyncStyle;

typedef struct SyncReport SyncReport;

SyncReport *sync_report_new(SyncStyle style);
void sync_report_free(SyncReport *report);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SyncReport, sync_report_free)

/* Whether an event with this outcome is shown, and not only counted. */
bool sync_report_shows(SyncReport *report, SyncOutcome outcome);

void sync_report_event(SyncReport *report, const SyncEvent *event);

/* Reports a failure that belongs to no one object. */
void sync_report_trouble(SyncReport *report, const GError *error);

/* Prints a remark on standard error. */
void sync_report_remark(SyncReport *report, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The bar counts tables. It shows from the first call until the summary, if standard error is a terminal. */
void sync_report_expect(SyncReport *report, size_t tables);
void sync_report_advance(SyncReport *report);

/* Prints what sync_places_list gave. */
void sync_report_places(SyncReport *report, const json_t *places);

void sync_report_summary(SyncReport *report);

/* From now on every change is shown, and a lasting problem only once. */
void sync_report_follow(SyncReport *report);

size_t sync_report_total(SyncReport *report, SyncOutcome outcome);
