#include "server/http/page.h"

#include "model/policy.h"
#include "protocol/phrases.h"
#include "server/http/connection.h"
#include "web/page.h"

static char *make_page()
{
    json_t *names = json_array();
    for (size_t i = 0; i < preset_count; i++)
        json_array_append_new(names, json_string(presets[i].policy.preset));
    g_autoptr(json_t) vocabulary =
        json_pack("{so so}", "presets", names, "causes", cause_phrases_to_json());
    char *text = nullptr;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    page_write_live(vocabulary, out);
    fclose(out);
    return text;
}

bool page_serve(Exchange *exchange)
{
    const char *verb = exchange_verb(exchange);
    if (!g_str_equal(exchange_path(exchange), "/") ||
        !(g_str_equal(verb, "GET") || g_str_equal(verb, "HEAD")))
        return false;
    Http *http = exchange->server->http;
    http->page = http->page ? http->page : make_page();
    /* No other site may frame it, or keep a hold on its window. */
    exchange_set_header(exchange, "Content-Security-Policy", "frame-ancestors 'none'");
    exchange_set_header(exchange, "Cross-Origin-Opener-Policy", "same-origin");
    exchange_reply(exchange, HTTP_OK, "text/html; charset=utf-8", http->page);
    return true;
}
