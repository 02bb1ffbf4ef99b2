/* A libFuzzer target for each parser. ROTA_FUZZ_TARGET chooses one; tests/fuzz/run.sh runs them. */
#include "compat/aws/request.h"
#include "expr/expr.h"
#include "formats/condor/submit_file.h"
#include "formats/import/import.h"
#include "formats/request_json.h"
#include "formats/script.h"
#include "formats/settings_file.h"
#include "formats/workload.h"
#include "runner/wire.h"
#include "sim/journal.h"

#include <sys/mman.h>
#include <unistd.h>

#define NOW INT64_C(1800000000000)

/* The text has a NUL after its `size` bytes. */
typedef void Target(const char *text, size_t size, GError **error);

static const char *as_file(const char *text, size_t size)
{
    static char *path;
    static int fd;
    if (!path) {
        fd = memfd_create("input", 0);
        path = g_strdup_printf("/proc/self/fd/%d", fd);
    }
    g_assert(ftruncate(fd, 0) == 0 && pwrite(fd, text, size, 0) == (ssize_t)size);
    return path;
}

/* The first line is an expression, and the rest an ad in which it is evaluated. */
static void expression(const char *text, size_t, GError **error)
{
    g_autofree char *first = g_strndup(text, strcspn(text, "\n"));
    g_autoptr(Ad) ad = ad_parse(text + strlen(first), nullptr);
    g_autoptr(Expr) expr = expr_parse(first, &(size_t){}, error);
    g_autoptr(Evaluator) evaluator = evaluator_new();
    g_free(ad ? ad_to_text(ad) : nullptr);
    if (expr) {
        expr_evaluate(evaluator, expr, ad, ad);
        g_free(expr_to_text(expr));
    }
}

static void settings(const char *text, size_t size, GError **error)
{
    settings_unref(settings_parse("rota.yaml", text, size, nullptr, nullptr, error));
}

static void script(const char *text, size_t size, GError **error)
{
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    request_free(script_parse("job.sh", text, size, &(ScriptReading){NOW, warnings}, error));
}

/* In place of GLib's: `queue from COMMAND |` must not run what a fuzzer has made up. */
gboolean g_spawn_command_line_sync(const char *, char **, char **, int *, GError **error)
{
    return fail(error, ROTA_ERROR_REFUSED, "no commands");
}

static bool take_job(Macros *macros, void *count, GError **error)
{
    const Macro *arguments = macros_find(macros, "arguments");
    g_autofree char *text = arguments ? macros_expand(macros, "$(arguments)", nullptr) : nullptr;
    g_strfreev(text ? condor_split_arguments(text, nullptr) : nullptr);
    g_strfreev(text ? condor_split_environment(text, nullptr) : nullptr);
    return ++*(int *)count < 100 || fail(error, ROTA_ERROR_REFUSED, "enough");
}

static void submit_file(const char *text, size_t size, GError **error)
{
    g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
    const char *none[] = {nullptr};
    if (!memchr(text, '/', size)) /* so it names no file outside the empty folder that we are in */
        submit_file_read(
            &(SubmitFile){as_file(text, size), none, none, nullptr, take_job, &(int){}}, warnings,
            error);
}

static void workload(const char *text, size_t size, GError **error)
{
    atomic_uint percent = 0;
    workload_free(workload_read(as_file(text, size), &percent, error));
}

static void pbs_settings(const char *text, size_t size, GError **error)
{
    json_decref(import_pbs(&(ImportInput){(const char *[]){as_file(text, size), nullptr}}, error));
}

static void yarn_settings(const char *text, size_t size, GError **error)
{
    const char *paths[] = {as_file(text, size), nullptr};
    json_decref(import_yarn(&(ImportInput){paths, 100, INT64_C(1) << 40}, error));
}

/* Its values reach the readers of durations, sizes, instants, ranges and ids. */
static void request(const char *text, size_t size, GError **error)
{
    static const char site[] = "aws: {images: {busybox: host}}";
    g_autoptr(json_t) object = json_loadb(text, size, 0, nullptr);
    if (json_object_get(object, "container")) {
        g_autoptr(Settings) images =
            settings_parse("", site, strlen(site), nullptr, nullptr, nullptr);
        g_autoptr(json_t) made = json_pack("{s{}}", "environment");
        request_from_aws(object, images, made, error);
        return;
    }
    g_autoptr(Request) read = request_from_json(object, nullptr, NOW, error);
    g_autoptr(json_t) written = read ? request_to_json(read, FIELDS_ALL) : nullptr;
    g_autoptr(Request) again =
        written ? request_from_json(written, nullptr, NOW, nullptr) : nullptr;
    g_assert(!read || again); /* what the daemon stores, it must be able to read */
}

static void runner_message(const char *text, size_t size, GError **error)
{
    g_autofree char *exact = g_memdup2(text, size);
    g_autoptr(GByteArray) frames = g_byte_array_new();
    Order order;
    Report report;
    if (wire_get_order((Bytes){exact, size}, &order, error))
        wire_put_order(frames, &order, nullptr);
    if (wire_get_report((Bytes){exact, size}, &report, nullptr))
        wire_put_report(frames, &report);
}

static void journal(const char *text, size_t size, GError **error)
{
    journal_replay(as_file(text, size), nullptr, nullptr, &(JournalTotals){}, error);
}

#define TARGET(name) {#name, name}

static const struct {
    const char *name;
    Target *run;
} targets[] = {TARGET(expression),     TARGET(settings),     TARGET(script),  TARGET(submit_file),
               TARGET(workload),       TARGET(pbs_settings), TARGET(request), TARGET(yarn_settings),
               TARGET(runner_message), TARGET(journal)};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static Target *target;
    for (size_t i = 0; !target && i < G_N_ELEMENTS(targets); i++)
        if (g_strcmp0(g_getenv("ROTA_FUZZ_TARGET"), targets[i].name) == 0)
            target = targets[i].run;
    g_assert(target);
    g_autoptr(GString) text = g_string_new_len((const char *)data, (gssize)size);
    g_autoptr(GError) error = nullptr;
    target(text->str, size, &error);
    return 0;
}
