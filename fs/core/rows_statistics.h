/* Hive answers count(*), min and max from statistics while a parameter says that they are accurate, and sets
 * it on every new table. So that parameter must go before rows change. */
#pragma once

#include "backends/catalog.h"
#include "backends/rows.h"

/* Opens the rows of a table or partition of `catalog`, with a notice that sees to that if it is needed. */
RowTable *rows_open_watched(Catalog *catalog, const Call *call, const RowProvider *provider,
                            const RowRequest *request, GError **error);
