#include "daemon/store/series.h"

#include <errno.h>

#include "common/base/text.h"

int series_new(const SeriesKey *key, Series **ret) {
    CLEANUP(series_free) Series *series = calloc(1, sizeof(*series));
    if (!series)
        return -ENOMEM;
    series->key = (SeriesKey){strdup(key->event), strdup(key->metric), key->scope, strdup(key->meaning)};
    if (!series->key.event || !series->key.metric || !series->key.meaning)
        return -ENOMEM;
    *ret = TAKE(series);
    return 0;
}

void series_free(Series *series) {
    if (!series)
        return;
    free((char *)series->key.event);
    free((char *)series->key.metric);
    free((char *)series->key.meaning);
    spans_done(&series->lives);
    machine_counts_done(&series->machine);
    free(series);
}

static const char *next_word(const char *word) {
    word += strcspn(word, " ");
    return word + strspn(word, " ");
}

static bool words_agree(const char *a, const char *b) {
    size_t pmu_length = strcspn(a, "= "), length = strcspn(a, " ");
    if (a[pmu_length] != '=' || strncmp(a, b, pmu_length + 1) != 0)
        return false;
    if (a[pmu_length + 1] == '?' || b[pmu_length + 1] == '?')
        return true;
    return length == strcspn(b, " ") && memcmp(a, b, length) == 0;
}

static bool meanings_agree(const char *a, const char *b) {
    for (; a[0] && b[0]; a = next_word(a), b = next_word(b))
        if (!words_agree(a, b))
            return false;
    return !a[0] && !b[0];
}

bool series_keys_agree(const SeriesKey *a, const SeriesKey *b) {
    return a->scope == b->scope && text_equal(a->event, b->event) && text_equal(a->metric, b->metric) &&
           meanings_agree(a->meaning, b->meaning);
}

int series_refine_meaning(Series *series, const char *meaning) {
    if (!strchr(series->key.meaning, '?') || strchr(meaning, '?'))
        return 0;
    char *copy = strdup(meaning);
    if (!copy)
        return -ENOMEM;
    free((char *)series->key.meaning);
    series->key.meaning = copy;
    return 0;
}

bool meaning_has_pmu(const char *meaning, const char *pmu) {
    for (const char *word = meaning; word[0]; word = next_word(word)) {
        const char *rest = text_after(word, pmu);
        if (rest && rest[0] == '=')
            return true;
    }
    return false;
}
