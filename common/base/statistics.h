#pragma once

#include <stddef.h>

/* The value that `share` of the others are below, or NAN of none. It leaves out NAN, and reorders `values`. It is
 * meant for up to a few hundred, and does not allocate. */
double quantile(double *values, size_t count, double share);

static inline double median(double *values, size_t count) {
    return quantile(values, count, 0.5);
}
