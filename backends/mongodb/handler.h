/* The rows of a catalog's tables that are STORED BY mongo-hadoop's MongoStorageHandler. */
#pragma once

#include "backends/rows.h"

extern const RowProvider mongodb_provider;
