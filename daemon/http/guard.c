#include "daemon/http/guard.h"

#include <gnutls/crypto.h>
#include <gnutls/x509.h>

#include "common/base/text.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define WHITE_SPACE " \t\r\n"

/* Digests have one length, so comparing them takes the same time whatever was offered. */
static Digest digest_of(const void *bytes, size_t size) {
    Digest digest = {0};
    digest.is_set = gnutls_hash_fast(GNUTLS_DIG_SHA256, bytes, size, digest.bytes) == 0;
    return digest;
}

static bool matches(const Digest *expected, const void *bytes, size_t size) {
    Digest offered = digest_of(bytes, size);
    return expected->is_set && offered.is_set &&
           gnutls_memcmp(expected->bytes, offered.bytes, sizeof(offered.bytes)) == 0;
}

static void wipe_cleanup(Buffer *secret) {
    if (secret->data)
        explicit_bzero(secret->data, secret->capacity);
    buffer_done(secret);
}

static int load_secret(const Access *access, const char *user, const char *path, Digest *ret, Error *error) {
    CLEANUP(wipe) Buffer file = {0};
    CLEANUP(wipe) Buffer secret = {0};
    int r = file_read(access, path, &file, error);
    if (r < 0)
        return r;
    const char *text = buffer_text(&file);
    text += text_after(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    text += strspn(text, WHITE_SPACE);
    size_t length = strlen(text);
    while (length > 0 && strchr(WHITE_SPACE, text[length - 1]))
        length--;
    if (length == 0 || strcspn(text, "\r\n") < length || strlen(buffer_text(&file)) < file.length)
        return error_set(error, EINVAL, "%s must hold the secret, as one line of text", path);

    buffer_printf(&secret, "%s%s%.*s", user ? user : "", user ? ":" : "", (int)length, text);
    *ret = digest_of(buffer_text(&secret), secret.length);
    return secret.failed || !ret->is_set ? error_no_memory(error) : 0;
}

static int load_tls(Guard *guard, const HttpConfig *config, const Access *access, Error *error) {
    CLEANUP(wipe) Buffer files = {0};
    const char *const paths[] = {config->tls_certificate, config->tls_key, config->tls_client_ca};
    size_t ends[ELEMENTS(paths)];
    for (size_t i = 0; i < ELEMENTS(paths); i++) {
        int r = paths[i] ? file_read(access, paths[i], &files, error) : 0;
        if (r < 0)
            return r;
        buffer_puts(&files, "\n");
        ends[i] = files.length;
    }
    guard->tls_files = digest_of(buffer_text(&files), files.length);
    if (files.failed || !guard->tls_files.is_set || gnutls_certificate_allocate_credentials(&guard->tls) < 0)
        return error_no_memory(error);

    unsigned char *bytes = (unsigned char *)files.data;
    const gnutls_datum_t certificate = {bytes, (unsigned)ends[0]},
                         key = {bytes + ends[0], (unsigned)(ends[1] - ends[0])},
                         authorities = {bytes + ends[1], (unsigned)(ends[2] - ends[1])};
    int status = gnutls_certificate_set_x509_key_mem(guard->tls, &certificate, &key, GNUTLS_X509_FMT_PEM);
    if (status < 0)
        return error_set(error, EINVAL, "%s and %s are not a PEM certificate and its unencrypted key: %s", paths[0],
                         paths[1], gnutls_strerror(status));
    guard->verifies_clients = config->tls_client_ca != NULL;
    if (guard->verifies_clients &&
        gnutls_certificate_set_x509_trust_mem(guard->tls, &authorities, GNUTLS_X509_FMT_PEM) <= 0)
        return error_set(error, EINVAL, "%s holds no PEM certificate", paths[2]);
    return 0;
}

int guard_load(const HttpConfig *config, const Access *access, Guard **ret, Error *error) {
    CLEANUP(guard_free) Guard *guard = calloc(1, sizeof(*guard));
    if (!guard)
        return error_no_memory(error);
    int r = config->tls_certificate ? load_tls(guard, config, access, error) : 0;
    if (r >= 0 && config->bearer_token_file)
        r = load_secret(access, NULL, config->bearer_token_file, &guard->bearer_token, error);
    if (r >= 0 && config->basic_auth_user)
        r = load_secret(access, config->basic_auth_user, config->basic_auth_password_file, &guard->basic_auth, error);
    if (r < 0)
        return error_context(error, r == -ENOMEM || r == -EACCES ? r : -EINVAL, "[http]");
    *ret = TAKE(guard);
    return 0;
}

void guard_free(Guard *guard) {
    if (guard && guard->tls)
        gnutls_certificate_free_credentials(guard->tls);
    free(guard);
}

/* libmicrohttpd would only ask for a client's certificate, and never check it. */
bool guard_set_up_session(const Guard *guard, gnutls_session_t session) {
    static unsigned char purpose[] = GNUTLS_KP_TLS_WWW_CLIENT;
    static gnutls_typed_vdata_st for_clients = {GNUTLS_DT_KEY_PURPOSE_OID, purpose, 0};
    if (guard->verifies_clients) {
        gnutls_certificate_server_set_request(session, GNUTLS_CERT_REQUIRE);
        gnutls_session_set_verify_cert2(session, &for_clients, 1, 0);
    }
    return gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, guard->tls) == 0;
}

static const char *after_scheme(const char *authorization, const char *scheme) {
    size_t length = strlen(scheme);
    bool has_scheme = authorization && strncasecmp(authorization, scheme, length) == 0 && authorization[length] == ' ';
    return has_scheme ? authorization + length + strspn(authorization + length, " ") : NULL;
}

bool guard_admits(const Guard *guard, const char *authorization) {
    const char *token = after_scheme(authorization, "Bearer"), *encoded = after_scheme(authorization, "Basic");
    if (!guard_wants_secret(guard))
        return true;
    if (token)
        return matches(&guard->bearer_token, token, strlen(token));
    gnutls_datum_t decoded = {0};
    bool admitted =
        encoded &&
        gnutls_base64_decode2(&(gnutls_datum_t){(unsigned char *)encoded, (unsigned)strlen(encoded)}, &decoded) == 0 &&
        matches(&guard->basic_auth, decoded.data, decoded.size);
    gnutls_free(decoded.data);
    return admitted;
}
