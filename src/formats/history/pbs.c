/* pbs.c - accounting logs of PBS and Torque: "DATE TIME;TYPE;ID;key=value key=value ...".
 *
 * An E record has all that a replay needs. The others only tell of jobs that have none.
 */
#include "formats/history/history.h"
#include "formats/workload_format.h"

typedef enum {
    KEY_USER,
    KEY_ACCOUNT,
    KEY_NAME,
    KEY_QUEUE,
    KEY_CREATED,
    KEY_QUEUED,
    KEY_ELIGIBLE,
    KEY_START,
    KEY_END,
    KEY_EXIT,
    KEY_HOSTS,
    KEY_NODE_SPEC,
    KEY_NODES,
    KEY_CPUS,
    KEY_PROCS,
    KEY_GPUS,
    KEY_MEM,
    KEY_LIMIT,
    KEY_COUNT,
} PbsKey;

static const char *const key_names[KEY_COUNT] = {
    [KEY_USER] = "user",
    [KEY_ACCOUNT] = "account",
    [KEY_NAME] = "jobname",
    [KEY_QUEUE] = "queue",
    [KEY_CREATED] = "ctime",
    [KEY_QUEUED] = "qtime",
    [KEY_ELIGIBLE] = "etime",
    [KEY_START] = "start",
    [KEY_END] = "end",
    [KEY_EXIT] = "Exit_status",
    [KEY_HOSTS] = "exec_host",
    [KEY_NODE_SPEC] = "Resource_List.nodes",
    [KEY_NODES] = "Resource_List.nodect",
    [KEY_CPUS] = "Resource_List.ncpus",
    [KEY_PROCS] = "Resource_List.procs",
    [KEY_GPUS] = "Resource_List.ngpus",
    [KEY_MEM] = "Resource_List.mem",
    [KEY_LIMIT] = "Resource_List.walltime",
};

/* Ends the value at `text` with a NUL, and returns what follows. It may be in quotes. */
static char *cut_value(char **text)
{
    char *end = *text + strcspn(*text, " \t");
    for (char *quote = **text == '"' || **text == '\'' ? *text : nullptr; quote;) {
        quote = strchr(quote + 1, **text);
        if (quote && !is_visible(quote[1])) {
            ++*text;
            end = quote;
            break;
        }
    }
    char *rest = *end ? end + 1 : end;
    *end = '\0';
    return rest;
}

/* What is absent is empty. Words with no '=', as of a name with blanks, are passed over. */
static void split_pairs(char *text, const char *values[KEY_COUNT])
{
    for (size_t i = 0; i < KEY_COUNT; i++)
        values[i] = "";
    while (*(text = skip_blanks(text))) {
        char *key = text, *value = text + strcspn(text, "= \t");
        text = value;
        if (*value != '=')
            continue;
        *value++ = '\0';
        text = cut_value(&value);
        for (size_t i = 0; i < KEY_COUNT; i++)
            if (!*values[i] && g_ascii_strcasecmp(key, key_names[i]) == 0)
                values[i] = value;
    }
}

/* 0 if the text does not begin with one. */
static int64_t leading_count(const char *text, char **end)
{
    int64_t count = g_ascii_strtoll(text, end, 10);
    return CLAMP(count, 0, G_MAXINT32);
}

/* After the slash of "host/0*4", "host/2" or "host/0-3,6". */
static int64_t count_slots(char *text)
{
    if (strchr(text, '*'))
        return leading_count(strchr(text, '*') + 1, nullptr);
    int64_t slots = 0;
    do {
        int64_t first = leading_count(text, &text);
        int64_t last = *text == '-' ? leading_count(text + 1, &text) : first;
        slots += MAX(last - first, 0) + 1;
    } while (*text++ == ',');
    return slots;
}

static void count_hosts(const char *list, PastJob *past)
{
    g_auto(GStrv) parts = g_strsplit(list, "+", -1);
    g_autoptr(GHashTable) hosts = g_hash_table_new(g_str_hash, g_str_equal);
    int64_t slots = 0;
    for (char **part = parts; *part; part++) {
        char *slash = strrchr(*part, '/');
        if (slash) {
            *slash = '\0';
            slots += count_slots(slash + 1);
        }
        g_hash_table_add(hosts, *part);
    }
    past->cpus = MAX(past->cpus, MIN(slots, G_MAXINT32));
    if (*list)
        past->nodes = g_hash_table_size(hosts);
}

/* Torque's "2:ppn=8:gpus=1+bignode:ppn=4". */
static void count_node_spec(const char *spec, PastJob *past)
{
    g_auto(GStrv) parts = g_strsplit(spec, "+", -1);
    int64_t cpus = 0, gpus = 0;
    for (char **part = parts; *part; part++) {
        int64_t nodes = leading_count(*part, nullptr);
        nodes = MAX(nodes, 1);
        const char *each = strstr(*part, ":ppn="), *cards = strstr(*part, ":gpus=");
        cpus += nodes * (each ? leading_count(strchr(each, '=') + 1, nullptr) : 1);
        gpus += nodes * (cards ? leading_count(strchr(cards, '=') + 1, nullptr) : 0);
        cpus = MIN(cpus, G_MAXINT32);
        gpus = MIN(gpus, G_MAXINT32);
    }
    past->cpus = MAX(past->cpus, cpus);
    past->gpus = MAX(past->gpus, gpus);
}

static bool read_value(PbsKey key, const char *text, PastJob *past, GError **error)
{
    switch (key) {
    case KEY_CREATED:
    case KEY_QUEUED:
        return past->submit > 0 || history_instant(text, &past->submit, error);
    case KEY_ELIGIBLE:
        return history_instant(text, &past->eligible, error);
    case KEY_START:
        return history_instant(text, &past->start, error);
    case KEY_END:
        return history_instant(text, &past->end, error);
    case KEY_CPUS:
    case KEY_PROCS:
        return history_count(text, &past->cpus, error);
    case KEY_GPUS:
        return history_count(text, &past->gpus, error);
    case KEY_MEM:
        return history_size(text, 1, &past->mem, error);
    case KEY_LIMIT:
        return history_duration(text, SECOND, &past->limit, error);
    default:
        return true;
    }
}

static bool add_ended(Workload *workload, const char *id, char *pairs, GError **error)
{
    const char *values[KEY_COUNT];
    split_pairs(pairs, values);
    PastJob past = PAST_JOB_EMPTY;
    for (PbsKey key = 0; key < KEY_COUNT; key++) {
        if (!read_value(key, values[key], &past, error)) {
            g_prefix_error(error, "%s: ", key_names[key]);
            return false;
        }
    }
    /* Each of these may be absent or too low: Torque writes ncpus=1 beside nodes=1:ppn=4. */
    past.nodes = leading_count(values[KEY_NODES], nullptr);
    count_hosts(values[KEY_HOSTS], &past);
    count_node_spec(values[KEY_NODE_SPEC], &past);

    past.id = id;
    past.name = values[KEY_NAME];
    past.user = values[KEY_USER];
    past.account = values[KEY_ACCOUNT];
    past.queue = values[KEY_QUEUE];
    past.failed = *values[KEY_EXIT] && !g_str_equal(values[KEY_EXIT], "0");
    return history_add(workload, &past, error);
}

/* `fates` has, for each id, why the job is not replayed; or null once it has an E record. */
static void note_fate(GHashTable *fates, const char *id, char type)
{
    gpointer known;
    if (g_hash_table_lookup_extended(fates, id, nullptr, &known) && !known)
        return;
    const Reason *fate = type == 'E'          ? nullptr
                         : strchr("DA", type) ? &history_never_ran
                                              : &history_unfinished;
    g_hash_table_insert(fates, g_strdup(id), (gpointer)fate);
}

static bool recognises(const char *line)
{
    size_t date = strspn(line, "0123456789/-.: ");
    return date >= strlen("1/1/27 0:00:00") && memchr(line, ':', date) && line[date] == ';' &&
           g_ascii_isalpha(line[date + 1]) && line[date + 2] == ';';
}

static bool read_record(Reading *reading, char *text, GError **error)
{
    char *type = recognises(text) ? strchr(text, ';') + 1 : nullptr;
    char *pairs = type ? strchr(type + 2, ';') : nullptr;
    if (!pairs)
        return fail(error, ROTA_ERROR_INVALID,
                    "'%.40s' is not an accounting record, which is like "
                    "'03/01/2027 08:00:00;E;12.head;user=ann ...': mend or remove the line",
                    text);
    *pairs++ = '\0';
    const char *id = type + 2;
    if (!strchr("QSRDAE", *type) || strstr(id, "[]")) /* an array's elements have their own */
        return true;
    if (!reading->state)
        reading->state = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, nullptr);
    note_fate(reading->state, id, *type);
    return *type != 'E' || add_ended(reading->workload, id, pairs, error);
}

static bool read_line(Reading *reading, const Line *line, GError **error)
{
    return read_record(reading, skip_blanks(line->text), error) ||
           line_reader_blame(reading->lines, error);
}

static void count_fate(gpointer, gpointer fate, gpointer tally)
{
    if (fate)
        tally_add(tally, fate, 1);
}

static void finish(Reading *reading)
{
    g_autoptr(GHashTable) fates = reading->state;
    if (fates)
        g_hash_table_foreach(fates, count_fate, &reading->workload->tally);
}

const WorkloadFormat pbs_log_format = {
    .description = "a PBS or Torque accounting log",
    .recognises = recognises,
    .read_line = read_line,
    .finish = finish,
};
