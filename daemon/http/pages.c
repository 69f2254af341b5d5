#include "daemon/http/pages.h"

#include "common/base/text.h"
#include <netinet/in.h>

#define PLAIN_TEXT "text/plain; charset=utf-8"

static const char INDEX[] = "<!doctype html>\n<title>pmud</title>\n<h1>pmud " PMUD_VERSION "</h1>\n"
                            "<p>CPU performance counters.</p>\n<ul>\n<li><a href=\"metrics\">/metrics</a>\n"
                            "<li><a href=\"-/healthy\">/-/healthy</a>\n<li><a href=\"-/ready\">/-/ready</a>\n</ul>\n";

DEFINE_CLEANUP(struct MHD_Response *, MHD_destroy_response);

static enum MHD_Result send_text(struct MHD_Connection *connection, unsigned status, const char *text,
                                 const char *header, const char *value) {
    CLEANUP(MHD_destroy_response)
    struct MHD_Response *response = MHD_create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_PERSISTENT);
    if (!response ||
        !MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE,
                                 text == INDEX ? "text/html; charset=utf-8" : PLAIN_TEXT) ||
        (header && !MHD_add_response_header(response, header, value)))
        return MHD_NO;
    return MHD_queue_response(connection, status, response);
}

static bool accepts_gzip(const char *codings) {
    for (const char *at = codings; at && *at; at += strcspn(at, ",")) {
        at += strspn(at, ", \t");
        size_t length = strcspn(at, ",; \t");
        const char *weight = memchr(at, '=', strcspn(at, ","));
        if (length == strlen("gzip") && strncasecmp(at, "gzip", length) == 0)
            return !weight || strtod(weight + 1, NULL) > 0;
    }
    return false;
}

typedef struct Body {
    Pages *pages;
    size_t size;
    char bytes[];
} Body;

static void body_free(void *bytes) {
    Body *body = (void *)((char *)bytes - offsetof(Body, bytes));
    body->pages->body_bytes -= body->size;
    free(body);
}

static Body *body_new(Pages *pages, bool compressed) {
    const Buffer *text = &pages->exporter->body;
    if (compressed && !pages->compressor && !(pages->compressor = libdeflate_alloc_compressor(1)))
        return NULL;
    size_t room = compressed ? libdeflate_gzip_compress_bound(pages->compressor, text->length) : text->length;
    Body *body = malloc(sizeof(*body) + room);
    if (!body)
        return NULL;
    *body = (Body){pages, room};
    if (compressed)
        body->size = libdeflate_gzip_compress(pages->compressor, text->data, text->length, body->bytes, room);
    else
        memcpy(body->bytes, text->data, room);
    pages->body_bytes += body->size;
    return body;
}

static struct MHD_Response *metrics_response_new(Pages *pages, bool compressed) {
    Body *body = body_new(pages, compressed);
    CLEANUP(MHD_destroy_response)
    struct MHD_Response *response =
        body ? MHD_create_response_from_buffer_with_free_callback(body->size, body->bytes, body_free) : NULL;
    if (body && !response)
        body_free(body->bytes);
    bool complete =
        response &&
        MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8") &&
        MHD_add_response_header(response, MHD_HTTP_HEADER_VARY, MHD_HTTP_HEADER_ACCEPT_ENCODING) &&
        (!compressed || MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_ENCODING, "gzip"));
    return complete ? TAKE(response) : NULL;
}

static void drop_responses(Pages *pages) {
    for (size_t i = 0; i < ELEMENTS(pages->metrics); i++)
        if (pages->metrics[i])
            MHD_destroy_response(TAKE(pages->metrics[i]));
}

/* FNV-1a. */
static uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size) {
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const uint8_t *)bytes)[i]) * 0x100000001b3;
    return hash;
}

static ScraperId scraper_of(struct MHD_Connection *connection, bool has_scraped) {
    const void *address = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr;
    const struct sockaddr_in *v4 = address;
    const struct sockaddr_in6 *v6 = address;
    const char *agent = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_USER_AGENT);
    uint64_t hash = hash_bytes(0xcbf29ce484222325, agent, agent ? strlen(agent) : 0);
    if (v4->sin_family == AF_INET)
        return (ScraperId){hash_bytes(hash, &v4->sin_addr, sizeof(v4->sin_addr)), v4->sin_port, has_scraped};
    if (v4->sin_family == AF_INET6)
        return (ScraperId){hash_bytes(hash, &v6->sin6_addr, sizeof(v6->sin6_addr)), v6->sin6_port, has_scraped};
    return (ScraperId){hash, 0, has_scraped};
}

static enum MHD_Result send_metrics(Pages *pages, struct MHD_Connection *connection, const char *method,
                                    Visitor *visitor) {
    bool compressed =
        accepts_gzip(MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_ACCEPT_ENCODING));
    int r = exporter_refresh(pages->exporter);
    if (pages->serial != pages->exporter->serial)
        drop_responses(pages);
    pages->serial = pages->exporter->serial;
    if (r >= 0 && !pages->metrics[compressed])
        pages->metrics[compressed] = metrics_response_new(pages, compressed);
    if (!pages->metrics[compressed])
        return send_text(connection, MHD_HTTP_SERVICE_UNAVAILABLE, "pmud is out of memory.\n", NULL, NULL);
    if (text_equal(method, MHD_HTTP_METHOD_GET)) {
        exporter_note_scraper(pages->exporter, scraper_of(connection, visitor->has_scraped));
        visitor->has_scraped = true;
    }
    return MHD_queue_response(connection, MHD_HTTP_OK, pages->metrics[compressed]);
}

enum MHD_Result pages_answer(Pages *pages, const Guard *guard, struct MHD_Connection *connection, const char *method,
                             const char *path, Visitor *visitor) {
    if (!text_equal(method, MHD_HTTP_METHOD_GET) && !text_equal(method, MHD_HTTP_METHOD_HEAD))
        return send_text(connection, MHD_HTTP_METHOD_NOT_ALLOWED, "HTTP only reads. pmctl controls pmud.\n",
                         MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
    /* Probes carry no secret, and these tell nothing. Requests are served only once the counters are open. */
    if (text_equal(path, "/-/healthy") || text_equal(path, "/-/ready"))
        return send_text(connection, MHD_HTTP_OK, "OK\n", NULL, NULL);
    if (!guard_admits(guard, MHD_lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_AUTHORIZATION)))
        return send_text(connection, MHD_HTTP_UNAUTHORIZED, "The credentials are missing or wrong.\n",
                         MHD_HTTP_HEADER_WWW_AUTHENTICATE,
                         guard->basic_auth.is_set ? "Basic realm=\"pmud\", charset=\"UTF-8\""
                                                  : "Bearer realm=\"pmud\"");

    visitor->has_shown_secret |= guard_wants_secret(guard);
    if (text_equal(path, "/metrics"))
        return send_metrics(pages, connection, method, visitor);
    if (text_equal(path, "/"))
        return send_text(connection, MHD_HTTP_OK, INDEX, NULL, NULL);
    return send_text(connection, MHD_HTTP_NOT_FOUND, "There is no such page. The metrics are at /metrics.\n", NULL,
                     NULL);
}

enum MHD_Result pages_refuse_headers(struct MHD_Connection *connection) {
    return send_text(connection, MHD_HTTP_REQUEST_HEADER_FIELDS_TOO_LARGE, "The request's headers are too large.\n",
                     NULL, NULL);
}

void pages_done(Pages *pages) {
    drop_responses(pages);
    libdeflate_free_compressor(TAKE(pages->compressor));
}
