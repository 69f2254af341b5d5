#pragma once

/* Who may scrape: TLS, client certificates, and a token or a password. */

#include <gnutls/gnutls.h>

#include "daemon/config/config.h"

typedef struct Digest {
    unsigned char bytes[32];
    bool is_set;
} Digest;

typedef struct Guard {
    gnutls_certificate_credentials_t tls; /* NULL without TLS. */
    bool verifies_clients;
    Digest tls_files;
    Digest bearer_token;
    Digest basic_auth; /* Of "user:password". */
} Guard;

/* Fails with -ENOMEM, with -EACCES for a file that we may not read, and otherwise with -EINVAL. */
int guard_load(const HttpConfig *config, const Access *access, Guard **ret, Error *error);
/* No session that it has set up may outlive its `tls`. */
void guard_free(Guard *guard);
DEFINE_CLEANUP(Guard *, guard_free);

static inline bool guard_wants_secret(const Guard *guard) {
    return guard->bearer_token.is_set || guard->basic_auth.is_set;
}

/* Before the handshake. Returns false when the connection must not go on. */
bool guard_set_up_session(const Guard *guard, gnutls_session_t session);
/* `authorization` is the header's value, or NULL. */
bool guard_admits(const Guard *guard, const char *authorization);
