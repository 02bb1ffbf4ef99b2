/* top.c - `rota top`: the machine's use, and the jobs that run or are next, kept up to date. */
#include "base/text.h"
#include "cli/job_view.h"
#include "cli/meter.h"
#include "cli/output.h"
#include "cli/params.h"
#include "client/listing.h"

#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <termios.h>
#include <unistd.h>

#define KEYS                                                                                       \
    "id,array,name,user,queue,state,cpus,nodes,time,started,ended,counts,note,exit_code,cause,"    \
    "promised_start,planned_start,rough_estimate"
enum { HEAD_LINES = 7, ROWS_IN_PIPE = 100 };

/* ---- Looking ---- */

/* Of those in the calendar: up to half the rows for jobs that wait there, and the rest running. */
static json_t *choose_ids(const json_t *calendar, size_t rows, size_t waiting)
{
    g_autoptr(json_t) seen = json_object();
    const json_t *jobs = json_object_get(calendar, "jobs");
    json_t *ids = json_array();
    size_t for_waiting = MIN(waiting, rows / 2), booked = 0, running = 0;
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        const char *id = string_at(json_array_get(jobs, i), "id");
        bool runs = g_str_equal(string_at(json_array_get(jobs, i), "kind"), "running");
        if (!json_object_get(seen, id) &&
            (runs ? running++ < rows - for_waiting : booked++ < for_waiting))
            json_array_append_new(ids, json_string(id));
        json_object_set_new(seen, id, json_null());
    }
    return ids;
}

static void add_jobs(json_t *jobs, const json_t *page, bool running, size_t rows)
{
    const json_t *found = json_object_get(page, "jobs");
    for (size_t i = 0; i < json_array_size(found) && json_object_size(jobs) < rows; i++) {
        json_t *job = json_array_get(found, i);
        if ((state_of(job) > JOB_QUEUED && !json_object_get(job, "counts")) == running)
            json_object_set(jobs, string_at(job, "id"), job);
    }
}

static json_t *sum_nodes(const json_t *nodes)
{
    static const char *const keys[] = {"cpus", "used_cpus", "mem", "used_mem", "gpus", "used_gpus"};
    json_t *sums = json_pack("{sI}", "nodes", (json_int_t)json_array_size(nodes));
    json_int_t up = 0;
    for (size_t i = 0; i < json_array_size(nodes); i++)
        up += g_str_equal(string_at(json_array_get(nodes, i), "state"), "up");
    json_object_set_new(sums, "nodes_up", json_integer(up));
    for (size_t key = 0; key < G_N_ELEMENTS(keys); key++) {
        json_int_t sum = 0;
        for (size_t i = 0; i < json_array_size(nodes); i++)
            sum += integer_at(json_array_get(nodes, i), keys[key]);
        json_object_set_new(sums, keys[key], json_integer(sum));
    }
    return sums;
}

/* The daemon's status, with the sums over nodes and at most `rows` jobs. It costs the same however
 * long the queue is. */
static json_t *look(Client *client, size_t rows, GError **error)
{
    g_autoptr(json_t) status = client_call(client, "status", nullptr, error);
    g_autoptr(json_t) nodes = status ? client_call(client, "nodes", nullptr, error) : nullptr;
    g_autoptr(json_t) calendar = nodes ? client_call(client, "calendar", nullptr, error) : nullptr;
    if (!calendar)
        return nullptr;
    json_t *ids = choose_ids(calendar, rows, (size_t)integer_at(status, "waiting"));
    g_autoptr(json_t) booked = client_call(
        client, "list", json_pack("{so so}", "ids", ids, "fields", members_of(KEYS)), error);
    g_autoptr(json_t) oldest =
        booked ? client_call(client, "list",
                             json_pack("{so sI so}", "states", members_of("queued,blocked,held"),
                                       "limit", (json_int_t)rows, "fields", members_of(KEYS)),
                             error)
               : nullptr;
    if (!oldest)
        return nullptr;
    g_autoptr(json_t) by_id = json_object();
    add_jobs(by_id, booked, true, rows);
    add_jobs(by_id, booked, false, rows);
    add_jobs(by_id, oldest, false, rows);
    json_t *jobs = json_array(), *job;
    const char *id;
    json_object_foreach(by_id, id, job) json_array_append(jobs, job);
    json_object_update_new(status, sum_nodes(nodes));
    json_object_set_new(status, "jobs", jobs);
    return g_steal_pointer(&status);
}

/* ---- Drawing ---- */

static void print_use(const json_t *view, const char *label, const char *key)
{
    g_autofree char *used_key = g_strconcat("used_", key, nullptr);
    int64_t used = integer_at(view, used_key), all = integer_at(view, key);
    if (all == 0)
        return;
    g_autoptr(GString) line = g_string_new(nullptr);
    append_meter(line, STDOUT_FILENO, (double)used / (double)all,
                 MIN(terminal_size(STDOUT_FILENO).ws_col / 2, 50));
    if (g_str_equal(key, "mem"))
        printf("%-7s%s %s/%s\n", label, line->str, used ? size_text(used).text : "0",
               size_text(all).text);
    else
        printf("%-7s%s %" PRId64 "/%" PRId64 "\n", label, line->str, used, all);
}

static void print_view(const json_t *view, bool is_live)
{
    /* A live view cuts its lines at the edge, so that each job takes one. */
    const Item columns[] = {
        {"ID", "id", word_job_id, COLUMN_LEFT},
        {"NAME", "name", word_plain, COLUMN_CUT},
        {"USER", "user", word_plain, COLUMN_LEFT},
        {"STATE", "state", word_plain, COLUMN_LEFT},
        {"CPUS", "cpus", word_job_cpus, COLUMN_RIGHT},
        {"TIME", "time", word_job_time, COLUMN_RIGHT},
        {"WHY", "note", word_job_news, is_live ? COLUMN_LEFT : COLUMN_WRAP},
        {},
    };
    g_auto(Clock) clock = clock_read();
    g_autoptr(GString) now = g_string_new(nullptr);
    word_instant(now, view, "now", &clock);
    print_line("%s  %s  %" PRId64 " running, %" PRId64 " waiting, %" PRId64 "/%" PRId64
               " nodes up%s",
               now->str, string_at(view, "policy"), integer_at(view, "running"),
               integer_at(view, "waiting"), integer_at(view, "nodes_up"), integer_at(view, "nodes"),
               is_live ? "  (q quits)" : "");
    print_use(view, "cpus", "cpus");
    print_use(view, "memory", "mem");
    print_use(view, "GPUs", "gpus");
    const char *warning = json_string_value(json_array_get(json_object_get(view, "warnings"), 0));
    print_line("%s%s", warning ? "warning: " : "", warning ? warning : "");
    if (!print_table(columns, json_object_get(view, "jobs")))
        print_line("no job is running or waiting");
}

static void redraw()
{
    g_autoptr(GError) error = nullptr;
    g_autoptr(Client) client = client_open_if_running(&error);
    size_t rows = (size_t)MAX(terminal_size(STDOUT_FILENO).ws_row - HEAD_LINES, 1);
    g_autoptr(json_t) view = client ? look(client, rows, &error) : nullptr;
    fputs("\033[H\033[J", stdout);
    if (view)
        print_view(view, true);
    else
        print_line("%s", error->message);
    fflush(stdout);
}

/* ---- The terminal ---- */

static void take_terminal(const struct termios *before, bool takes)
{
    struct termios modes = *before;
    modes.c_lflag &= takes ? ~(tcflag_t)(ICANON | ECHO) : ~(tcflag_t)0;
    tcsetattr(STDIN_FILENO, TCSANOW, &modes);
    /* The other screen, the cursor, and wrapping at the edge. */
    fputs(takes ? "\033[?1049h\033[?25l\033[?7l" : "\033[?7h\033[?25h\033[?1049l", stdout);
    fflush(stdout);
}

/* False when it is time to quit. */
static bool await_turn(int signals, const struct termios *before, Duration pause)
{
    struct pollfd fds[] = {{.fd = signals, .events = POLLIN},
                           {.fd = isatty(STDIN_FILENO) ? STDIN_FILENO : -1, .events = POLLIN}};
    poll(fds, G_N_ELEMENTS(fds), (int)MIN(pause, INT_MAX));
    char key = 0;
    if (fds[1].revents && (read(STDIN_FILENO, &key, 1) != 1 || g_ascii_tolower(key) == 'q'))
        return false;
    struct signalfd_siginfo signal = {.ssi_signo = SIGWINCH};
    if (fds[0].revents && read(signals, &signal, sizeof signal) < 0)
        return false;
    if (signal.ssi_signo == SIGTSTP) {
        take_terminal(before, false);
        raise(SIGSTOP);
        take_terminal(before, true);
    }
    return signal.ssi_signo == SIGWINCH || signal.ssi_signo == SIGTSTP;
}

static void watch(Duration interval)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH};
    sigset_t handled;
    sigemptyset(&handled);
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        sigaddset(&handled, numbers[i]);
    sigprocmask(SIG_BLOCK, &handled, nullptr);
    int signals = signalfd(-1, &handled, SFD_CLOEXEC);
    static char frame[1 << 16]; /* written at once, it does not flicker */
    setvbuf(stdout, frame, _IOFBF, sizeof frame);
    struct termios before = {};
    tcgetattr(STDIN_FILENO, &before);
    take_terminal(&before, true);
    gint64 began;
    do {
        began = g_get_monotonic_time();
        redraw();
    } while (await_turn(signals, &before, pause_after_look(began, interval)));
    take_terminal(&before, false);
    close(signals);
}

static bool run_top(Call *call, GError **error)
{
    Duration interval = SECOND;
    if (call_has(call, "every") && !duration_parse(call_value(call, "every"), &interval, error))
        return blame_usage(error, "every");
    g_autoptr(Client) client = client_open(error);
    if (!client)
        return false;
    if (terminal_can_redraw(STDOUT_FILENO) && !call_has(call, "once") && !call_has(call, "json")) {
        watch(interval);
        return true;
    }
    g_autoptr(json_t) view = look(client, ROWS_IN_PIPE, error);
    if (view && call_has(call, "json"))
        print_json(json_incref(view));
    else if (view)
        print_view(view, false);
    return view != nullptr;
}

const Command top_command = {
    .name = "top",
    .summary = "watch the machine and the head of the queue",
    .details = "Running jobs come first, then those that have room booked, then the oldest that\n"
               "wait. In a pipe it prints one view.",
    .options =
        (const Option[]){
            {"every", 'n', "DURATION", "how often to look (default 1s)"},
            {"once", 0, nullptr, "print one view, and exit"},
            OPTION_JSON,
            {},
        },
    .run = run_top,
};
