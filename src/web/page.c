#include "web/page.h"

#include "web/assets.h"

#include <glib.h>

typedef struct {
    const char *style, *body, *script;
    const char *allowed; /* more directives for its Content-Security-Policy */
} Page;

static char *script_hash(const char *script)
{
    guint8 digest[32];
    gsize length = sizeof digest;
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_checksum_update(checksum, (const guchar *)script, -1);
    g_checksum_get_digest(checksum, digest, &length);
    return g_base64_encode(digest, length);
}

/* JSON has '<' only in strings, where it could close the element that holds it. */
static int write_escaped(const char *json, size_t length, void *out)
{
    for (size_t i = 0; i < length; i++) {
        if (json[i] == '<')
            fputs("\\u003c", out);
        else
            putc_unlocked(json[i], out);
    }
    return 0;
}

static void write_page(const Page *page, const json_t *data, FILE *out)
{
    g_autofree char *library_hash = script_hash(web_chart_library);
    g_autofree char *own_hash = script_hash(page->script);
    fprintf(out,
            "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
            "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
            "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
            "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'; "
            "style-src 'unsafe-inline'; script-src 'sha256-%s' 'sha256-%s'; %s\">\n"
            "<title>rota</title>\n<style>%s</style>\n%s"
            "<script type=\"application/json\" id=\"data\">",
            library_hash, own_hash, page->allowed, page->style, page->body);
    json_dump_callback(data, write_escaped, out, JSON_COMPACT | JSON_REAL_PRECISION(15));
    fprintf(out, "</script>\n<script>%s</script>\n<script>%s</script>\n</html>\n",
            web_chart_library, page->script);
}

void page_write_report(const json_t *data, FILE *out)
{
    write_page(&(Page){web_report_style, web_report_body, web_report_script, ""}, data, out);
}

void page_write_live(const json_t *vocabulary, FILE *out)
{
    const char *allowed = "connect-src 'self'; img-src data:";
    write_page(&(Page){web_live_style, web_live_body, web_live_script, allowed}, vocabulary, out);
}
