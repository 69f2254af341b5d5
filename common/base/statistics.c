#include "common/base/statistics.h"

#include <math.h>

double quantile(double *values, size_t count, double share) {
    /* An insertion sort, since qsort() may allocate. */
    size_t sorted = 0;
    for (size_t i = 0; i < count; i++) {
        double value = values[i];
        if (isnan(value))
            continue;
        values[i] = values[sorted];
        size_t at = sorted++;
        for (; at > 0 && values[at - 1] > value; at--)
            values[at] = values[at - 1];
        values[at] = value;
    }
    if (sorted == 0)
        return NAN;
    double place = share * (double)(sorted - 1);
    size_t below = (size_t)place;
    if (below + 1 >= sorted)
        return values[below];
    return values[below] + (values[below + 1] - values[below]) * (place - (double)below);
}
