/* The rows of catalog tables whose data is files in a folder, on S3 or on HDFS. */
#pragma once

#include "backends/rows.h"

extern const RowProvider files_provider;
