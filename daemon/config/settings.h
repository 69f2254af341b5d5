#pragma once

/* The configuration as text: for each key, the values that are in force and where they were written. Nothing but
 * `pmud --print-config` reads it; the daemon works from the parsed Config. */

#include "common/events/ini-file.h"

typedef struct SettingValue {
    const char *text;
    const char *origin;
} SettingValue;

typedef struct Setting {
    const char *section; /* As between the brackets. */
    const char *key;
    LIST(SettingValue) values; /* More than one only for a list that was added to. */
} Setting;

typedef LIST(Setting *) Settings;

/* Notes a value that the key's parser has accepted. `section_name` is NULL or empty for a section that has none. */
int settings_note(Settings *settings, const char *section_kind, const char *section_name, const char *key,
                  const IniValue *value);
/* Prints them as a configuration file that has the same effect. */
int settings_print(const Settings *settings, Error *error);
