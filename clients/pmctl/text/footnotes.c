#include "clients/pmctl/text/footnotes.h"

#include "clients/pmctl/text/output.h"
#include "common/base/text.h"

int footnote_mark(Arena *arena, StringList *footnotes, const char *text, char mark[static FOOTNOTE_MARK_SIZE]) {
    mark[0] = '\0';
    if (!text)
        return 0;
    size_t index = 0;
    while (index < footnotes->count && !text_equal(footnotes->items[index], text))
        index++;
    if (index == footnotes->count && !LIST_APPEND(arena, *footnotes, text))
        return -ENOMEM;
    text_format(mark, FOOTNOTE_MARK_SIZE, " [%zu]", index + 1);
    return 0;
}

void footnotes_print(const StringList *footnotes) {
    if (footnotes->count > 0)
        putchar('\n');
    for (size_t i = 0; i < footnotes->count; i++) {
        char label[FOOTNOTE_MARK_SIZE];
        text_format(label, sizeof(label), "[%zu]", i + 1);
        print_field(stdout, 6, label, "%s", footnotes->items[i]);
    }
}
