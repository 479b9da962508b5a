/* The files of a store of sequences: NAME.seq, NAME.seq.COUNT and NAME.json, in nested directories. */
#pragma once

#include "fs/core/source.h"
#include "fs/mount/view.h"

/* Borrows `source`, which has counters. */
View *view_sequences_new(Source *source);
