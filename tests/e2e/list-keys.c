/* Prints each section of pmud.conf as the daemon declares it: its header, a tab, and its keys. */

#include <stdio.h>

#include "daemon/config/config.h"

int main(void) {
    for (const IniSection *section = CONFIG_SECTIONS; section->kind; section++) {
        printf("[%s%s]\t", section->kind, section->named ? " NAME" : "");
        for (const IniKey *key = section->keys; key->name; key++)
            printf(" %s", key->name);
        putchar('\n');
    }
    return 0;
}
