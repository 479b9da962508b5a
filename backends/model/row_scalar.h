/* The part of row_convert.h that deals with types that are not nested. For row_convert.c only. */
#pragma once

#include "backends/model/row_convert.h"

bool row_scalar_convert(const HiveType *type, Span key, const Cell *cell, Conversion conversion, GString *out,
                        GError **error);
bool row_scalar_convert_text(const HiveType *type, Span key, Span text, Conversion conversion, GString *out,
                             GError **error);

/* The end of a value that does not fit: null if it is stored, and for input an error that ends with `why`. */
bool row_scalar_refuse(const HiveType *type, Span key, const Cell *cell, const char *why,
                       Conversion conversion, GString *out, GError **error);
