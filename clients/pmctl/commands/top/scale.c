#include "clients/pmctl/commands/top/scale.h"

void scale_add(Scale *scale, const FrameCell *cells, size_t count, bool peaks) {
    for (size_t i = 0; i < count; i++) {
        if (isnan(cells[i].value))
            continue;
        scale->highest = fmax(scale->highest, cell_height(&cells[i], peaks));
        scale->sum += cell_height(&cells[i], peaks);
        scale->count++;
    }
}

double scale_top(const Scale *scale, double headroom) {
    return scale->count > 0 ? fmax(scale->highest, headroom * scale->sum / (double)scale->count) : 0;
}

int level_of(double value, double top, int levels) {
    return top > 0 && value > 0 ? (int)fmin(value / top * levels, levels - 1) : 0;
}
