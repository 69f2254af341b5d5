#pragma once

/* INI files, read against a table of sections and keys. Every error names the file and the line. */

#include <stddef.h>

#include "common/base/string-list.h"
#include "common/linux/file.h"

/* What a parser of one value works with. */
typedef struct IniValue {
    Arena *arena;
    const char *text;   /* Without the quotes, if one pair held all of it. */
    const char *quoted; /* As written. */
    const char *origin; /* "file:line", in the arena. */
    bool appends;       /* Written with +=, or the section had this key before: a list grows rather than starts anew. */
    Error *error;
} IniValue;

typedef struct IniKey {
    const char *name;
    int (*parse)(const IniValue *value, void *field);
    size_t offset;
    bool is_list;
} IniKey;

typedef struct IniSection {
    const char *kind;
    bool named;         /* [kind NAME] */
    const IniKey *keys; /* Ended by a zeroed entry. */
    /* Gives the object whose fields the keys fill. `name->text` is the section's name. */
    int (*begin)(void *root, const IniValue *name, void **ret_object);
    /* Optional: checks the object when its section ends. */
    int (*end)(void *root, void *object, Error *error);
} IniSection;

typedef struct IniSchema {
    const IniSection *sections; /* Ended by a zeroed entry. */
    void *root;
    Arena *arena;
    /* Optional: told of each value once its key's parser has accepted it. */
    int (*on_value)(void *root, const IniSection *section, const char *section_name, const IniKey *key,
                    const IniValue *value);
} IniSchema;

int ini_file_parse(const IniSchema *schema, const char *path, const char *text, size_t length, Error *error);
int ini_file_read(const IniSchema *schema, const Access *access, const char *path, Error *error);

/* Parsers for IniKey. The comment gives the field's type. */
int ini_string(const IniValue *value, void *field);  /* const char *, NULL when empty */
int ini_boolean(const IniValue *value, void *field); /* bool */
int ini_words(const IniValue *value, void *field);   /* StringList */
