#include "daemon/config/config-watch.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

DEFINE_CLEANUP(DIR *, closedir);

/* 0 for a file that is missing or out of our sight. */
static uint64_t digest_file(int directory, const char *path) {
    struct stat file;
    if (!path || fstatat(directory, path, &file, 0) < 0)
        return 0;
    const uint64_t facts[] = {file.st_dev, file.st_ino, (uint64_t)file.st_size, (uint64_t)file.st_ctim.tv_sec,
                              (uint64_t)file.st_ctim.tv_nsec};
    uint64_t digest = 0;
    for (size_t i = 0; i < ELEMENTS(facts); i++)
        digest = (digest ^ facts[i]) * UINT64_C(0x9e3779b97f4a7c15);
    return digest;
}

static uint64_t digest_directory(const char *path) {
    CLEANUP(closedir) DIR *directory = opendir(path);
    uint64_t digest = 0;
    for (const struct dirent *entry; directory && (entry = readdir(directory));)
        if (entry->d_name[0] != '.')
            digest += digest_file(dirfd(directory), entry->d_name);
    return digest;
}

static uint64_t digest_config(const Config *config) {
    const HttpConfig *http = &config->http;
    const char *const files[] = {config->path,        http->tls_certificate,   http->tls_key,
                                 http->tls_client_ca, http->bearer_token_file, http->basic_auth_password_file};
    uint64_t digest = digest_directory(config->drop_in_directory) + digest_directory(config->table_directory);
    for (size_t i = 0; i < ELEMENTS(files); i++)
        digest += digest_file(AT_FDCWD, files[i]);
    return digest;
}

void config_watch_start(ConfigWatch *watch, const Config *config) {
    watch->loaded = watch->last_seen = digest_config(config);
}

bool config_watch_poll(ConfigWatch *watch, const Config *config) {
    uint64_t before = watch->last_seen;
    watch->last_seen = digest_config(config);
    if (watch->last_seen == watch->loaded || watch->last_seen != before)
        return false;
    watch->loaded = watch->last_seen;
    return true;
}
