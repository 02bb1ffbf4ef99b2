/* #PBS and #SBATCH lines. What the jobs then see is tested end to end. */
#include "expect.h"
#include "formats/script.h"

#define FIELDS_ASKED                                                                               \
    (FIELDS_SHAPE | FIELD_BIT(FIELD_ARRAY) | FIELD_BIT(FIELD_AFTER) | FIELD_BIT(FIELD_AFTER_ANY) | \
     FIELD_BIT(FIELD_BEGIN) | FIELD_BIT(FIELD_SIGNAL))

static Request *parse(const char *text, GPtrArray *warnings, GError **error)
{
    ScriptReading reading = {.now = 1800000000 * SECOND, .warnings = warnings};
    return script_parse("job.sh", text, strlen(text), &reading, error);
}

/* Each row: a script, the request that it makes, and its only warning. */
static void expect_rows(const char *const (*rows)[3], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        g_test_message("%s", rows[i][0]);
        g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
        g_autoptr(GError) error = nullptr;
        g_autoptr(Request) request = parse(rows[i][0], warnings, &error);
        g_assert_no_error(error);
        assert_request(request, FIELDS_ASKED, rows[i][1]);
        g_assert_cmpuint(warnings->len, ==, rows[i][2] != nullptr);
        if (rows[i][2])
            assert_matches(warnings->pdata[0], rows[i][2]);
    }
}

static void test_pbs_has_its_own_units_and_forms()
{
    static const char *const rows[][3] = {
        {"#PBS -l walltime=90,mem=1024", "{'cpus': 1, 'mem': 1024, 'nodes': 1, 'time': 90}"},
        {"#PBS -l walltime=10:00, mem=1kw", "{'cpus': 1, 'mem': 8192, 'nodes': 1, 'time': 600}"},
        {"#PBS-lwalltime=1:00:00:00\t# it's a day", "{'cpus': 1, 'nodes': 1, 'time': 86400}"},
        {"#PBS -l nodes=2:ppn=4:gpus=1 \\\n -l mem=8kb",
         "{'cpus': 4, 'mem': 4096, 'gpus': 1, 'nodes': 2}"},
        {"#PBS -l nodes=2,ppn=4", "{'cpus': 4, 'nodes': 2}"},
        {"#PBS -l mppwidth=48,mppnppn=24", "{'cpus': 24, 'nodes': 2}"},
        {"#PBS -l select=3:ncpus=2 -l place=pack", "{'cpus': 6, 'nodes': 1}"},
        {"#PBS -l ncpus=2\n#PBS -l ncpus=3", "{'cpus': 2, 'nodes': 1}"},
        {"#PBS -q a\n#PBS -q b@head", "{'cpus': 1, 'nodes': 1, 'queue': 'b'}"},
        {"#PBS -l ncpus=2\n#ROTA -c 5", "{'cpus': 5, 'nodes': 1}"},
        {"#PBS -W depend=afterok:7.head:8[].head,afterany:9[2]",
         "{'cpus': 1, 'nodes': 1, 'after': ['7', '8'], 'after_any': ['9.2']}"},
        {"#PBS -t 2,4,6%2", "{'cpus': 1, 'nodes': 1, 'array': '2-6:2%2'}"},
        {"#PBS -a 202703010800.30", "{'cpus': 1, 'nodes': 1, 'begin': 1803888030}"},
        {"#PBS -l select=1:ncpus=1+2:ncpus=4", "{'cpus': 4, 'nodes': 3}", "*most of any"},
        {"#PBS -l select=1:gpu_type=A", "{'cpus': 1, 'nodes': 1}", "job.sh:1: *gpu_type*ignored*"},
        {"#PBS -M a@b\n#PBS -M c@d", "{'cpus': 1, 'nodes': 1}", "job.sh:1: -M is ignored*"},
    };
    expect_rows(rows, G_N_ELEMENTS(rows));
}

static void test_slurm_has_its_own_units_and_forms()
{
    static const char *const rows[][3] = {
        {"#SBATCH -t 90 --mem=1", "{'cpus': 1, 'mem': 1048576, 'nodes': 1, 'time': 5400}"},
        {"#SBATCH -t 1:01#rounded up", "{'cpus': 1, 'nodes': 1, 'time': 120}"},
        {"#SBATCH --time 1-2\t# it's hours", "{'cpus': 1, 'nodes': 1, 'time': 93600}"},
        {"#SBATCH -N2 -n5 -c2 --part=a", "{'cpus': 6, 'nodes': 2, 'queue': 'a'}"},
        {"#SBATCH -n 8 --ntasks-per-node=4", "{'cpus': 4, 'nodes': 2}"},
        {"#SBATCH -G 2 --ntasks-per-gpu=3", "{'cpus': 6, 'gpus': 2, 'nodes': 1}"},
        {"#SBATCH --gres=gpu:2 --cpus-per-gpu=4", "{'cpus': 8, 'gpus': 2, 'nodes': 1}"},
        {"#SBATCH --array=[1-9:2]%3", "{'cpus': 1, 'nodes': 1, 'array': '1-9:2%3'}"},
        {"#SBATCH -t 9 --signal=B:SIGUSR1@30",
         "{'cpus': 1, 'nodes': 1, 'time': 540, 'signal': 'USR1@30s'}"},
        {"#SBATCH -b now+1hour", "{'cpus': 1, 'nodes': 1, 'begin': 1800003600}"},
        {"#SBATCH --gres=gpu:a100:2", "{'cpus': 1, 'gpus': 2, 'nodes': 1}", "*type of GPU*"},
        {"#SBATCH -a 1,2,5", "{'cpus': 1, 'nodes': 1, 'array': '1-5'}", "*not in the list*"},
        {"#SBATCH -c 2\n #SBATCH -c 3", "{'cpus': 2, 'nodes': 1}", "job.sh:2: this is a comment*"},
        {"#SBATCH -c 2\n#PBS -l ncpus=3", "{'cpus': 2, 'nodes': 1}", "job.sh:2: the #PBS lines*"},
    };
    expect_rows(rows, G_N_ELEMENTS(rows));
}

static void test_directives_below_a_command_are_honoured_or_warned_about()
{
    static const char *const rows[][3] = {
        {"#!/bin/sh\nset -e\n#SBATCH -c 2", "{'cpus': 2, 'nodes': 1}"},
        {"#!/bin/sh\nset -euo pipefail\n#PBS -l ncpus=2", "{'cpus': 2, 'nodes': 1}"},
        {"#!/bin/sh\ncd /\n#SBATCH -c 2", "{}", "job.sh:3: this #SBATCH line is ignored*line 2"},
        {"#PBS -V\ndate\n#PBS -l ncpus=2", "{'cpus': 1, 'nodes': 1}", "job.sh:3: *ignored*line 2"},
    };
    expect_rows(rows, G_N_ELEMENTS(rows));
}

static void test_what_cannot_be_honoured_is_refused_with_its_line()
{
    static const char *const rows[][2] = {
        {"#PBS -N a\n#PBS -I", "job.sh:2: -I cannot be honoured*"},
        {"#PBS -W stagein=a@b:c", "job.sh:1: -W: stagein cannot be honoured*"},
        {"#PBS -W depend=before:7", "job.sh:1: -W: 'before:7' cannot be honoured*"},
        {"#PBS -V\n#PBS -l walltime=soon", "job.sh:2: -l walltime: 'soon' is not a time*"},
        {"#PBS -l select=1,nodes=1", "job.sh:1: -l nodes: give select or nodes, not both"},
        {"#SBATCH -n 1\n#SBATCH hetjob\n#SBATCH -n 2", "job.sh:2: a job's nodes are alike*"},
        {"#SBATCH -d afterok:1?afterok:2", "job.sh:1: --dependency: '?' cannot be honoured*"},
        {"#SBATCH --tiem=5", "job.sh:1: the option '--tiem' is unknown*"},
        {"#SBATCH -J two words", "job.sh:1: 'words' is not an option*"},
        {"#SBATCH -n 1000000 -c 1000000", "*cpus*"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autoptr(GError) error = nullptr;
        g_assert_null(parse(rows[i][0], nullptr, &error));
        assert_message(error, rows[i][1]);
    }
}

/* Whatever follows an option, it gives a request or a message. */
static void test_random_values_never_crash()
{
    static const char *const pieces[] = {
        "",     "0",       "1",        "7",       "99999999999999999999",
        ":",    "-",       ",",        "=",       "%",
        "[",    "]",       "+",        "@",       ".",
        "gpu",  "gres",    "now",      "select=", "nodes=",
        "mem=", "depend=", "afterok",  "G",       "\xff",
        "&",    "(",       "walltime="};
    g_autoptr(GRand) random = g_rand_new_with_seed(9);
    const Dialect *const dialects[] = {&pbs_dialect, &slurm_dialect};
    for (size_t i = 0; i < G_N_ELEMENTS(dialects); i++) {
        for (const Switch *spec = dialects[i]->switches; spec->name || spec->letter; spec++) {
            for (int round = 0; spec->translate && round < 60; round++) {
                g_autofree char *option = switch_spelling(spec);
                g_autoptr(GString) text = g_string_new(nullptr);
                g_string_printf(text, "%s %s '", dialects[i]->marker, option);
                for (int count = g_rand_int_range(random, 0, 6); count > 0; count--)
                    g_string_append(text,
                                    pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
                g_autoptr(GError) error = nullptr;
                g_autoptr(Request) request =
                    parse(g_string_append_c(text, '\'')->str, nullptr, &error);
                g_assert_true(!request != !error);
            }
        }
    }
}

int main(int argc, char **argv)
{
    g_setenv("TZ", "UTC", TRUE);
    g_test_init(&argc, &argv, nullptr);
    g_test_add_func("/foreign/pbs", test_pbs_has_its_own_units_and_forms);
    g_test_add_func("/foreign/slurm", test_slurm_has_its_own_units_and_forms);
    g_test_add_func("/foreign/below-a-command",
                    test_directives_below_a_command_are_honoured_or_warned_about);
    g_test_add_func("/foreign/refused", test_what_cannot_be_honoured_is_refused_with_its_line);
    g_test_add_func("/foreign/random", test_random_values_never_crash);
    return g_test_run();
}
