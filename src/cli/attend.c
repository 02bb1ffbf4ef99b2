/* attend.c - `rota attend`: a job's helper on a node, which a runner starts as the job's owner.
 *
 * With no operand it is the job's main process on a node other than its first, and starts the steps
 * of `rota exec` as its own children, and so within the job's limits. With the job's output and
 * error files it reads those for `rota logs`, until nobody asks any more.
 */
#include "cli/command.h"
#include "cli/remote.h"
#include "cli/view.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    int fd;           /* -1 once it has ended */
    GByteArray *kept; /* until the asker has it */
    int64_t offset;   /* of `kept` */
} Flow;

/* It is remembered for good, so that a question that comes twice starts nothing twice. */
typedef struct {
    pid_t pid; /* 0 once it has `status` */
    int status;
    Flow flows[2];
    int64_t token; /* of the question that waits for news, or 0 */
} Step;

typedef struct {
    char *id;
    const char *role;
    Client *replies;
    GHashTable *steps; /* by name */
    int epoll, children;
} Helper;

static bool reply(const Helper *helper, int64_t token, json_t *answer, GError **error)
{
    g_autoptr(json_t) done =
        remote_call(helper->replies, "reply",
                    json_pack("{ss ss sI so}", "id", helper->id, "role", helper->role, "token",
                              (json_int_t)token, "answer", answer),
                    error);
    return done != nullptr;
}

static int64_t has(const json_t *question, size_t which)
{
    return MAX(json_integer_value(json_array_get(json_object_get(question, "have"), which)), 0);
}

/* ---- Output ---- */

static json_t *read_files(char **paths, const json_t *question)
{
    g_autofree char *block = g_malloc(REMOTE_CHUNK);
    json_t *data = json_array();
    int64_t have[2] = {};
    bool is_found = false, has_more = false;
    for (size_t i = 0; i < 2 && paths[i]; i++) {
        int fd = open(paths[i], O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
        struct stat file;
        bool is_plain = fd >= 0 && fstat(fd, &file) == 0 && S_ISREG(file.st_mode);
        have[i] = is_plain && file.st_size < has(question, i) ? 0 : has(question, i);
        ssize_t count = is_plain ? pread(fd, block, REMOTE_CHUNK, have[i]) : 0;
        json_array_append_new(data, bytes_to_json(block, (size_t)MAX(count, 0)));
        have[i] += MAX(count, 0);
        is_found |= fd >= 0;
        has_more |= count == REMOTE_CHUNK;
        if (fd >= 0)
            close(fd);
        if (flag_at(question, "remove") && is_scratch_file(paths[i]))
            unlink(paths[i]);
    }
    return json_pack("{so so sb sb}", "data", data, "have", remote_have(have), "found", is_found,
                     "more", has_more);
}

/* ---- Steps ---- */

static char **words_of(const json_t *list)
{
    char **words = g_new0(char *, json_array_size(list) + 1);
    for (size_t i = 0, count = 0; i < json_array_size(list); i++)
        if ((words[count] = bytes_from_json(json_array_get(list, i), nullptr, nullptr)))
            count++;
    return words;
}

/* The caller's, but for what differs from node to node. */
static char **step_environment(const json_t *given)
{
    static const char *const own[] = {"ROTA_HOME", "ROTA_NODE", "ROTA_NODE_RANK", "ROTA_RUNNER_TAG",
                                      "CUDA_VISIBLE_DEVICES"};
    char **variables = given ? words_of(given) : g_get_environ();
    for (size_t i = 0; i < G_N_ELEMENTS(own); i++)
        if (g_getenv(own[i]))
            variables = g_environ_setenv(variables, own[i], g_getenv(own[i]), TRUE);
    return variables;
}

static void mask_children(int how)
{
    sigset_t children;
    sigemptyset(&children);
    sigaddset(&children, SIGCHLD);
    sigprocmask(how, &children, nullptr);
}

static void prepare_child(void *)
{
    mask_children(SIG_UNBLOCK);
}

static Step *step_start(const json_t *start)
{
    Step *step = g_new(Step, 1);
    *step = (Step){.flows = {{-1, g_byte_array_new(), 0}, {-1, g_byte_array_new(), 0}}};
    g_auto(GStrv) command = words_of(json_object_get(start, "command"));
    g_auto(GStrv) variables = step_environment(json_object_get(start, "environment"));
    g_autofree char *directory =
        bytes_from_json(json_object_get(start, "directory"), nullptr, nullptr);
    g_autoptr(GError) error = nullptr;
    if (*command &&
        g_spawn_async_with_pipes(directory, command, variables,
                                 G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_SEARCH_PATH_FROM_ENVP,
                                 prepare_child, nullptr, &step->pid, nullptr, &step->flows[0].fd,
                                 &step->flows[1].fd, &error)) {
        fcntl(step->flows[0].fd, F_SETFL, O_NONBLOCK);
        fcntl(step->flows[1].fd, F_SETFL, O_NONBLOCK);
        return step;
    }
    g_autofree char *text = g_strdup_printf("rota: on %s: %s\n", g_getenv("ROTA_NODE"),
                                            error ? error->message : "there is no command");
    g_byte_array_append(step->flows[1].kept, (guint8 *)text, (guint)strlen(text));
    step->status = 127;
    return step;
}

static void step_free(void *data)
{
    Step *step = data;
    g_byte_array_unref(step->flows[0].kept);
    g_byte_array_unref(step->flows[1].kept);
    g_free(step);
}

/* A step whose output nobody fetches is held up, as by a pipe. */
static void flow_fill(Flow *flow, int epoll)
{
    guint8 block[64 << 10];
    ssize_t count = 1;
    epoll_ctl(epoll, EPOLL_CTL_DEL, flow->fd, nullptr);
    while (flow->kept->len < REMOTE_CHUNK && (count = read(flow->fd, block, sizeof block)) > 0)
        g_byte_array_append(flow->kept, block, (guint)count);
    if (count < 0)
        epoll_ctl(epoll, EPOLL_CTL_ADD, flow->fd, &(struct epoll_event){.events = EPOLLIN});
    if (count == 0) {
        close(flow->fd);
        flow->fd = -1;
    }
}

/* null if there is none. The status comes only once the asker has all the output. */
static json_t *step_news(Step *step, int epoll)
{
    int status = 0;
    if (step->pid && waitpid(step->pid, &status, WNOHANG) > 0) {
        step->pid = 0;
        step->status = shell_status(status);
    }
    Flow *output = &step->flows[0], *errors = &step->flows[1];
    for (Flow *flow = output; flow <= errors; flow++)
        if (flow->fd >= 0)
            flow_fill(flow, epoll);
    if (!step->token)
        return nullptr;
    int64_t have[] = {output->offset + output->kept->len, errors->offset + errors->kept->len};
    if (output->kept->len + errors->kept->len > 0)
        return json_pack("{s[oo] so}", "data",
                         bytes_to_json((char *)output->kept->data, output->kept->len),
                         bytes_to_json((char *)errors->kept->data, errors->kept->len), "have",
                         remote_have(have));
    bool is_over = !step->pid && output->fd < 0 && errors->fd < 0;
    return is_over ? json_pack("{si}", "status", step->status) : nullptr;
}

static bool serve_steps(void *data, GError **error)
{
    const Helper *helper = data;
    for (struct signalfd_siginfo signal; read(helper->children, &signal, sizeof signal) > 0;)
        continue;
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, helper->steps);
    for (Step *step; g_hash_table_iter_next(&iter, nullptr, (void **)&step);) {
        json_t *news = step_news(step, helper->epoll);
        if (news && !reply(helper, step->token, news, error))
            return false;
        step->token = news ? 0 : step->token;
    }
    return true;
}

static void note_question(Helper *helper, const json_t *question, int64_t token)
{
    const char *name = string_at(question, "step");
    Step *step = g_hash_table_lookup(helper->steps, name);
    if (!step)
        g_hash_table_insert(helper->steps, g_strdup(name),
                            step = step_start(json_object_get(question, "start")));
    step->token = token;
    for (size_t i = 0; i < 2; i++) {
        Flow *flow = &step->flows[i];
        int64_t fetched = CLAMP(has(question, i) - flow->offset, 0, flow->kept->len);
        g_byte_array_remove_range(flow->kept, 0, (guint)fetched);
        flow->offset += fetched;
    }
}

/* ---- The command ---- */

static bool attend(Helper *helper, char **files, GError **error)
{
    g_autoptr(Client) questions = client_open_patiently();
    Sideline sideline = {
        {helper->epoll, helper->children}, -1, .attend = serve_steps, .data = helper};
    for (;;) {
        g_autoptr(json_t) news = client_await(
            questions, "attend", json_pack("{ss ss}", "id", helper->id, "role", helper->role),
            &sideline, error);
        const json_t *question = json_object_get(news, "question");
        int64_t token = integer_at(news, "token");
        if (!news || (*files && !question))
            return news != nullptr;
        if (question && !*files)
            note_question(helper, question, token);
        if (!(*files ? reply(helper, token, read_files(files, question), error)
                     : serve_steps(helper, error)))
            return false;
    }
}

static bool run_attend(Call *call, GError **error)
{
    g_autofree char *id = own_job_id(error);
    if (!id)
        return false;
    sigset_t children;
    mask_children(SIG_BLOCK);
    sigprocmask(SIG_BLOCK, nullptr, &children);
    g_autoptr(Client) replies = client_open_patiently();
    g_autoptr(GHashTable) steps = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, step_free);
    Helper helper = {id,
                     *call->operands ? "output" : "exec",
                     replies,
                     steps,
                     epoll_create1(EPOLL_CLOEXEC),
                     signalfd(-1, &children, SFD_NONBLOCK | SFD_CLOEXEC)};
    return attend(&helper, call->operands, error);
}

const Command attend_command = {
    .name = "attend",
    .operands = "[OUTPUT [ERRORS]]",
    .summary = "serve exec or logs on a job's node; rota starts this itself",
    .most_operands = 2,
    .run = run_attend,
};
