#include "compat/condor/description.h"

#include "compat/condor/condor.h"
#include "compat/condor/recipe.h"
#include "formats/condor/submit_file.h"
#include "formats/user_file.h"
#include "model/ads.h"
#include "model/request_fields.h"

#include <math.h>
#include <unistd.h>

typedef struct {
    Description *made;
    Macros *macros;
    const char *folder;
} Job;

typedef struct Row Row;

/* `value` is not empty, and may hold marks. */
typedef bool Meaning(Job *job, const Row *row, const char *value, GError **error);

/* A command of the submit file. */
struct Row {
    const char *name; /* in lower case, without underscores; `*` stands for any text */
    Meaning *meaning;
    const char *key; /* in the recipe */
    Field field;
    const char *harmless; /* values, with spaces around each, that need neither of the next two */
    const char *ignored, *refused;
};

void description_clear(Description *description)
{
    request_free(description->request);
    json_decref(description->recipe);
}

/* ---- Values ---- */

static bool is_among(const char *value, const char *words)
{
    g_autofree char *word = g_strconcat(" ", value, " ", nullptr);
    return words && strcasestr(words, word);
}

#define TRUTHS " true t yes y 1 "
#define FALSEHOODS " false f no n 0 "

static bool read_flag(const char *value, bool *flag, GError **error)
{
    *flag = is_among(value, TRUTHS);
    return *flag || is_among(value, FALSEHOODS) ||
           fail(error, ROTA_ERROR_INVALID, "'%.60s' is neither true nor false", value);
}

/* In a submit file a backslash escapes only a double quote. */
static char *as_expression(const char *value)
{
    GString *text = g_string_new(nullptr);
    for (const char *at = value; *at; at++)
        g_string_append_len(*at == '\\' && at[1] != '"' ? g_string_append_c(text, '\\') : text, at,
                            1);
    return g_string_free(text, FALSE);
}

static char *unquoted(const char *value)
{
    size_t length = strlen(value);
    bool is_quoted = length > 1 && *value == '"' && value[length - 1] == '"';
    return is_quoted ? g_strndup(value + 1, length - 2) : g_strdup(value);
}

/* A request may be an expression over the job's attributes and its cpus and GPUs. */
static bool evaluate(const Job *job, const char *value, double *number, GError **error)
{
    g_autofree char *text = macros_settle(job->macros, value, error);
    if (!text || !ads_check_expression(text, error))
        return false;
    g_autoptr(Ad) ad = ad_new();
    ad_set(ad, "RequestCpus", value_integer(job->made->request->shape.cpus));
    ad_set(ad, "RequestGpus", value_integer(job->made->request->shape.gpus));
    const char *name;
    json_t *member;
    json_object_foreach(job->made->recipe, name, member)
    {
        g_autofree char *own =
            *name == '+' ? marks_replace(json_string_value(member), 0, job->macros->process)
                         : nullptr;
        if (own)
            ad_set_expression(ad, name + 1, own, nullptr, nullptr);
    }
    g_autoptr(Expr) expr = expr_parse(text, nullptr, nullptr);
    g_autoptr(Evaluator) evaluator = evaluator_new();
    Value result = expr_evaluate(evaluator, expr, ad, nullptr);
    *number = value_is_number(result) ? value_number(result) : NAN;
    return fabs(*number) < 1e15 ||
           fail(error, ROTA_ERROR_INVALID,
                "'%.60s' gives no number: it can read only the job's own attributes", text);
}

static bool set_number(Job *job, Field field, double number, const char *unit, GError **error)
{
    g_autofree char *text = g_strdup_printf("%.0f%s", ceil(number) + 0.0, unit);
    return request_set(job->made->request, field, text, 0, error);
}

/* ---- Meanings ---- */

static bool to_recipe(Job *job, const Row *row, const char *value, GError **)
{
    recipe_set(job->made->recipe, row->key, value);
    return true;
}

static bool to_name(Job *job, const Row *row, const char *value, GError **error)
{
    g_autofree char *name = unquoted(value);
    return to_recipe(job, row, name, error);
}

static bool to_flag(Job *job, const Row *row, const char *value, GError **error)
{
    bool flag;
    if (!read_flag(value, &flag, error))
        return false;
    return row->key
               ? to_recipe(job, row, flag ? "true" : "false", error)
               : request_set(job->made->request, row->field, flag ? "true" : "false", 0, error);
}

static bool to_words(Job *job, const Row *row, const char *value, GError **error)
{
    g_auto(GStrv) words =
        (*row->key == 'A' ? condor_split_arguments : condor_split_environment)(value, error);
    return words && to_recipe(job, row, value, error);
}

static bool to_files(Job *job, const Row *row, const char *value, GError **error)
{
    if (strstr(value, "://"))
        return fail(error, ROTA_ERROR_REFUSED, "rota copies only files, and no URLs");
    g_autofree char *list = unquoted(value);
    return to_recipe(job, row, *list ? list : ",", error); /* "" means none, and not the default */
}

static bool to_transfer(Job *job, const Row *row, const char *value, GError **error)
{
    if (!is_among(value, " yes no if_needed true false "))
        return fail(error, ROTA_ERROR_INVALID, "write YES, NO or IF_NEEDED");
    return to_recipe(job, row, is_among(value, TRUTHS) ? "YES" : "", error);
}

static bool to_text(Job *job, const Row *row, const char *value, GError **error)
{
    g_autofree char *bare = row->field == FIELD_ACCOUNT ? unquoted(value) : as_expression(value);
    g_autofree char *text = macros_settle(job->macros, bare, error);
    return text && request_set(job->made->request, row->field, text, 0, error);
}

static bool to_number(Job *job, const Row *row, const char *value, GError **error)
{
    double number;
    return evaluate(job, value, &number, error) && set_number(job, row->field, number, "", error);
}

/* A bare number is MiB. */
static bool to_memory(Job *job, const Row *row, const char *value, GError **error)
{
    int64_t bytes;
    double mebibytes;
    if (size_parse(value, &bytes, nullptr))
        mebibytes = ldexp((double)bytes, -20);
    else if (!evaluate(job, value, &mebibytes, error))
        return false;
    return set_number(job, row->field, mebibytes, "M", error);
}

static bool to_time(Job *job, const Row *, const char *value, GError **error)
{
    double seconds;
    return evaluate(job, value, &seconds, error) &&
           (seconds * SECOND >= (double)job->made->request->shape.limit ||
            set_number(job, FIELD_TIME, seconds, "s", error));
}

/* The ways in which people write a time limit as a policy. */
static bool to_removal(Job *job, const Row *row, const char *value, GError **error)
{
    g_auto(GStrv) parts = g_regex_split_simple(
        "^ (?: [(\\s]* JobStatus \\s* =[?]{0,1}= \\s* 2 \\s* \\)? \\s* && \\s* )? [(\\s]*"
        "(?: (?: RemoteWallClockTime | CommittedTime ) (?: \\s* - \\s* \\w+SuspensionTime )? |"
        "    (?: time\\(\\) | CurrentTime ) \\s* - \\s* (?: Job(?:Current)?StartDate |"
        "        EnteredCurrentStatus ) )"
        "[)\\s]* >=? ([-+*/()\\d\\s]+) $",
        value, G_REGEX_CASELESS | G_REGEX_EXTENDED | G_REGEX_RAW, 0);
    bool counts_waiting = mentions(value, "EnteredCurrentStatus") && !mentions(value, "JobStatus");
    if (g_strv_length(parts) < 2 || counts_waiting)
        return fail(
            error, ROTA_ERROR_REFUSED,
            "rota honours only a bound on the run time, such as RemoteWallClockTime > 3600");
    char *bound = g_strchomp(parts[1]);
    int unmatched = 0;
    for (const char *at = bound; *at; at++)
        unmatched += (*at == ')') - (*at == '(');
    bound[strlen(bound) - (size_t)MAX(unmatched, 0)] = '\0';
    return to_time(job, row, bound, error);
}

static bool to_last_code(Job *job, const Row *, const char *value, GError **error)
{
    guint64 code;
    if (!g_ascii_string_to_unsigned(value, 10, 1, 255, &code, nullptr))
        return fail(error, ROTA_ERROR_REFUSED, "rota honours only an exit code from 1 to 255");
    g_autoptr(GString) causes = g_string_new("lost");
    for (guint other = 1; other <= 255; other++)
        if (other != code)
            g_string_append_printf(causes, ",%u", other);
    recipe_set(job->made->recipe, "RetryUntil", value);
    return request_set(job->made->request, FIELD_RETRY_ON, causes->str, 0, error);
}

static bool set_counter(Job *job, const char *name, const char *amount, GError **error)
{
    double number;
    if (!evaluate(job, amount, &number, error))
        return false;
    g_autofree char *text = g_strdup_printf("%s=%.0f", name, ceil(number));
    return number == 0 || request_set(job->made->request, FIELD_RESOURCE, text, 0, error);
}

/* "licence:2, other" */
static bool to_counters(Job *job, const Row *, const char *value, GError **error)
{
    g_auto(GStrv) limits = g_strsplit_set(value, ", ", -1);
    for (char **limit = limits; *limit; limit++) {
        g_auto(GStrv) sides = g_strsplit(*limit, ":", 2);
        if (sides[0] && !set_counter(job, sides[0], sides[1] ? sides[1] : "1", error))
            return false;
    }
    return true;
}

#define NO_MAIL "rota sends no mail"
#define NO_HOLD "rota holds no job by itself; `rota rerun` runs a failed one again"
#define NO_CONTAINER "rota runs no containers; start one from the executable"

/* The first row that fits counts. */
static const Row rows[] = {
    {"executable", to_recipe, "Cmd"},
    {"arguments", to_words, "Arguments"},
    {"args", to_words, "Arguments"},
    {"environment", to_words, "Environment"},
    {"env", to_words, "Environment"},
    {"getenv", to_name, "GetEnv"},
    {"initialdir", to_recipe, "Iwd"},
    {"iwd", to_recipe, "Iwd"},
    {"input", to_recipe, "In"},
    {"stdin", to_recipe, "In"},
    {"output", to_recipe, "Out"},
    {"stdout", to_recipe, "Out"},
    {"error", to_recipe, "Err"},
    {"stderr", to_recipe, "Err"},
    {"log", to_recipe, "UserLog"},
    {"userlog", to_recipe, "UserLog"},
    {"batchname", to_name, "JobBatchName"},
    {"jobbatchname", to_name, "JobBatchName"},
    {"my.jobbatchname", to_name, "JobBatchName"},
    {"description", to_name, "JobDescription"},
    {"leaveinqueue", to_flag, "LeaveJobInQueue"},
    {"shouldtransferfiles", to_transfer, "ShouldTransferFiles"},
    {"transferexecutable", to_flag, "TransferExecutable"},
    {"transferinputfiles", to_files, "TransferInput"},
    {"transferoutputfiles", to_files, "TransferOutput"},
    {"transferoutputremaps", to_files, "TransferOutputRemaps"},

    {"requestcpus", to_number, .field = FIELD_CPUS},
    {"requestgpus", to_number, .field = FIELD_GPUS},
    {"requestmemory", to_memory, .field = FIELD_MEM},
    {"concurrencylimits", to_counters},
    {"requirements", to_text, .field = FIELD_REQUIRE},
    {"rank", to_text, .field = FIELD_RANK},
    {"priority", to_number, .field = FIELD_PRIORITY},
    {"prio", to_number, .field = FIELD_PRIORITY},
    {"accountinggroup", to_text, .field = FIELD_ACCOUNT},
    {"hold", to_flag, .field = FIELD_HOLD},
    {"maxretries", to_number, .field = FIELD_RETRIES},
    {"retryuntil", to_last_code},
    {"allowedexecuteduration", to_time},
    {"allowedjobduration", to_time},
    {"periodicremove", to_removal, .harmless = FALSEHOODS},

    {"streamoutput", .harmless = TRUTHS FALSEHOODS, .ignored = "output is written as it comes"},
    {"streamerror", .harmless = TRUTHS FALSEHOODS, .ignored = "errors are written as they come"},
    {"requestdisk", .ignored = "rota does not count disk space"},
    {"whentotransferoutput", .harmless = " on_exit ", .ignored = "files come back when it exits"},
    {"notification", .harmless = " never ", .ignored = NO_MAIL},
    {"notifyuser", .ignored = NO_MAIL},
    {"machinecount", .harmless = " 1 ", .ignored = "it is for the parallel universe"},
    {"accountinggroupuser", .ignored = "usage is charged to the job's owner or account"},
    {"niceuser", .harmless = FALSEHOODS, .ignored = "use a lower priority"},
    {"maxidle", .ignored = "waiting jobs cost rota little"},
    {"maxmaterialize", .ignored = "waiting jobs cost rota little"},
    {"onexithold*", .harmless = FALSEHOODS, .ignored = NO_HOLD},
    {"periodicrelease", .harmless = FALSEHOODS, .ignored = NO_HOLD},
    {"periodicholdreason", .ignored = NO_HOLD},
    {"killsig", .harmless = " sigterm 15 ", .ignored = "jobs get SIGTERM"},
    {"jobmaxvacatetime", .ignored = "the site's kill_grace applies"},
    {"jobleaseduration", .ignored = "jobs outlive a restart of the daemon"},
    {"logxml", .harmless = FALSEHOODS, .ignored = "the log is plain text"},

    {"universe", .harmless = " vanilla local scheduler ", .refused = "rota has only vanilla"},
    {"periodichold", .harmless = FALSEHOODS, .refused = NO_HOLD},
    {"onexitremove", .harmless = TRUTHS, .refused = "use max_retries"},
    {"successexitcode", .harmless = " 0 ", .refused = "in rota success is 0"},
    {"noopjob", .harmless = FALSEHOODS, .refused = "leave the job out"},
    {"preserverelativepaths", .harmless = FALSEHOODS, .refused = "transfer the folder"},
    {"containerimage", .refused = NO_CONTAINER},
    {"dockerimage", .refused = NO_CONTAINER},
    {"my.singularityimage", .refused = NO_CONTAINER},
    {"deferraltime", .refused = "use `rota submit --begin`"},
    {"cron*", .refused = "rota starts no job by the clock"},
    {"checkpointexitcode", .refused = "rota keeps no checkpoints"},
    {"outputdestination", .refused = "use transfer_output_remaps"},
    {"requiregpus", .refused = "write it in requirements, with GPUs_GlobalMemoryMb"},
    {"gpusm*", .refused = "write it in requirements, with GPUs_GlobalMemoryMb"},
    {"useoauthservices", .refused = "rota hands out no credentials"},
};

static const Row *row_for(const char *name)
{
    char plain[32];
    size_t length = 0;
    for (; *name && length + 1 < sizeof plain; name++)
        if (*name != '_')
            plain[length++] = g_ascii_tolower(*name);
    plain[length] = '\0';
    for (const Row *row = rows; row < rows + G_N_ELEMENTS(rows); row++)
        if (*row->name == *plain && g_pattern_match_simple(row->name, plain))
            return row;
    return nullptr;
}

/* ---- A job ---- */

static bool has_prefix(const Macro *macro, const char *prefix)
{
    return g_ascii_strncasecmp(macro->name, prefix, strlen(prefix)) == 0;
}

static bool add_attribute(Job *job, const char *name, const char *value, GError **error)
{
    g_autofree char *key = g_strconcat("+", name, nullptr);
    g_autofree char *expression = as_expression(value);
    g_autofree char *sample = marks_replace(expression, 1, job->macros->process);
    recipe_set(job->made->recipe, key, expression);
    return ads_check_expression(sample, error);
}

static bool is_rotas_own(const char *attribute)
{
    g_autofree char *attrs = g_strdup_printf("[%s = 1]", attribute);
    return !ads_check_job(&(Shape){.user = "", .attrs = attrs}, nullptr);
}

static bool apply(Job *job, Macro *macro, const Row *row, GPtrArray *warnings, GError **error)
{
    g_autofree char *value = macros_expand(job->macros, macro->value, error);
    bool is_new = !macro->is_used;
    macro->is_used = true;
    if (!value || !*value || (row && is_among(value, row->harmless)))
        return value != nullptr;
    if (!row && has_prefix(macro, "MY.") && is_rotas_own(macro->name + strlen("MY."))) {
        if (is_new)
            add_warning(warnings, "%s: %s is ignored: rota sets it", macro->place, macro->name);
        return true;
    }
    if (!row)
        return has_prefix(macro, "MY.")
                   ? add_attribute(job, macro->name + strlen("MY."), value, error)
                   : set_counter(job, macro->name + strlen("request_"), value, error);
    if (row->ignored && is_new)
        add_warning(warnings, "%s: %s is ignored: %s", macro->place, macro->name, row->ignored);
    if (row->refused)
        return fail(error, ROTA_ERROR_REFUSED, "it cannot be honoured: %s", row->refused);
    return !row->meaning || row->meaning(job, row, value, error);
}

/* Attributes come first, then cpus and GPUs, since the expressions after them may read them. */
static int stage_of(const Macro *macro, const Row *row)
{
    if (has_prefix(macro, "MY."))
        return 0;
    if (row)
        return row->meaning == to_number ? 1 : 2;
    return has_prefix(macro, "request_") ? 2 : -1;
}

static bool apply_all(Job *job, GPtrArray *warnings, GError **error)
{
    const GPtrArray *all = job->macros->all;
    g_autofree const Row **found = g_new(const Row *, all->len);
    for (guint i = 0; i < all->len; i++)
        found[i] = row_for(((const Macro *)all->pdata[i])->name);
    for (int stage = 0; stage < 3; stage++) {
        for (guint i = 0; i < all->len; i++) {
            Macro *macro = all->pdata[i];
            if (!macro->value || stage_of(macro, found[i]) != stage ||
                apply(job, macro, found[i], warnings, error))
                continue;
            g_prefix_error(error, "%s: %s: ", macro->place, macro->name);
            return false;
        }
    }
    return true;
}

static bool file_check(const Job *job, const char *what, const char *marked, GError **error)
{
    g_autofree char *path = macros_settle(job->macros, marked, nullptr);
    return !path || access(path, F_OK) == 0 ||
           fail(error, ROTA_ERROR_NOT_FOUND, "the %s %s does not exist", what, path);
}

/* Makes the paths absolute, and sees that those to be read are there. */
static bool anchor_files(Job *job, GError **error)
{
    static const struct {
        const char *key, *needed_as;
        bool is_from_iwd;
    } files[] = {
        {"Iwd", "initialdir", false}, {"Cmd", "executable", false}, {"In", "input", true},
        {"Out", nullptr, true},       {"Err", nullptr, true},       {"UserLog", nullptr, true},
    };
    json_t *recipe = job->made->recipe;
    if (!recipe_get(recipe, "Cmd"))
        return fail(error, ROTA_ERROR_INVALID, "no 'executable' was given");
    if (!recipe_get(recipe, "Iwd"))
        recipe_set(recipe, "Iwd", job->folder);
    bool is_elsewhere = g_strcmp0(recipe_get(recipe, "TransferExecutable"), "false") == 0;
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        const char *given = recipe_get(recipe, files[i].key);
        const char *base = files[i].is_from_iwd ? recipe_get(recipe, "Iwd") : job->folder;
        if (!given)
            continue;
        g_autofree char *path =
            g_path_is_absolute(given) ? g_strdup(given) : g_build_filename(base, given, nullptr);
        recipe_set(recipe, files[i].key, path);
        if (files[i].needed_as && !(is_elsewhere && g_str_equal(files[i].key, "Cmd")) &&
            !file_check(job, files[i].needed_as, path, error))
            return false;
    }
    return true;
}

bool description_set_attribute(Request *request, const char *name, const char *expression,
                               GError **error)
{
    g_autofree char *value = g_strconcat("(", expression, ")", nullptr);
    return request_set_attribute(request, name, value, error);
}

/* The attributes that matching reads belong to the request, with those that they read in turn. */
static bool add_matched_attributes(Job *job, const char *reader, json_t *added, GError **error)
{
    const char *key;
    json_t *member;
    json_object_foreach(job->made->recipe, key, member)
    {
        if (!reader || *key != '+' || json_object_get(added, key) || !mentions(reader, key + 1))
            continue;
        json_object_set(added, key, json_true());
        g_autofree char *text = macros_settle(job->macros, json_string_value(member), error);
        if (!text || !description_set_attribute(job->made->request, key + 1, text, error)) {
            g_prefix_error(error, "%s: ", key);
            return false;
        }
        if (!add_matched_attributes(job, text, added, error))
            return false;
    }
    return true;
}

bool description_read(Description *description, Macros *macros, const char *folder,
                      GPtrArray *warnings, GError **error)
{
    enum { RETRIES_UNTIL_A_CODE = 2 };
    *description = (Description){request_new(), json_object()};
    Job job = {description, macros, folder};
    Request *request = description->request;
    g_autoptr(json_t) added = json_object();
    if (!apply_all(&job, warnings, error) || !anchor_files(&job, error) ||
        !add_matched_attributes(&job, request->shape.require, added, error) ||
        !add_matched_attributes(&job, request->shape.rank, added, error))
        return false;
    if (request_has(request, FIELD_RETRY_ON) && !request_has(request, FIELD_RETRIES))
        set_number(&job, FIELD_RETRIES, RETRIES_UNTIL_A_CODE, "", nullptr);
    if (request->retry.retries > 0)
        json_object_set_new(description->recipe, "JobMaxRetries",
                            json_sprintf("%d", request->retry.retries));
    return true;
}

char **description_environment(const json_t *recipe)
{
    /* These let the job's own commands find this instance. */
    static const char *const kept[] = {"ROTA_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME", nullptr};
    const char *wish = recipe_get(recipe, "GetEnv") ? recipe_get(recipe, "GetEnv") : "false";
    const char *list = is_among(wish, TRUTHS) ? "*" : is_among(wish, FALSEHOODS) ? "" : wish;
    g_auto(GStrv) patterns = g_strsplit_set(list, ",; \t", -1);
    g_autoptr(GStrvBuilder) variables = g_strv_builder_new();
    for (char **variable = environ; *variable; variable++) {
        g_autofree char *name = g_strndup(*variable, strcspn(*variable, "="));
        bool is_wanted = false, is_barred = false;
        for (char **pattern = patterns; *pattern; pattern++)
            *(**pattern == '!' ? &is_barred : &is_wanted) |=
                g_pattern_match_simple(*pattern + (**pattern == '!'), name);
        if ((is_wanted && !is_barred) || g_strv_contains(kept, name))
            g_strv_builder_add(variables, *variable);
    }
    return g_strv_builder_end(variables);
}
