/* cluster_init.c - `rota cluster init`. The work is rotad's, which alone links OpenSSL. */
#include "cli/command.h"
#include "protocol/instance.h"

#include <errno.h>
#include <unistd.h>

static bool init(Call *, GError **error)
{
    g_autofree char *program = program_beside_us("rotad", error);
    if (!program)
        return false;
    execl(program, "rotad", "init", nullptr);
    return fail(error, ROTA_ERROR_SYSTEM, "cannot run %s: %s", program, g_strerror(errno));
}

static bool run_cluster(Call *call, GError **error)
{
    return call_verb(call, (const Verb[]){{"init", init}, {}}, error);
}

const Command cluster_command = {
    .name = "cluster",
    .operands = "init",
    .summary = "write nats-server's settings, and a credential for each node",
    .details = "It reads `cluster` and `nodes` in rota.yaml. Run it again when they change: nodes\n"
               "that stay keep their credentials, and those that have gone lose them.",
    .least_operands = 1,
    .most_operands = 1,
    .run = run_cluster,
};
