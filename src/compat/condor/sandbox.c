#include "compat/condor/sandbox.h"

#include "compat/condor/recipe.h"

#include <sys/stat.h>
#include <unistd.h>

static bool run(const char *const *words, GError **error)
{
    g_autofree char *complaint = nullptr;
    int status;
    return g_spawn_sync(nullptr, (char **)words, nullptr, 0, nullptr, nullptr, nullptr, &complaint,
                        &status, error) &&
           (status == 0 || fail(error, ROTA_ERROR_SYSTEM, "%s", g_strchomp(complaint)));
}

/* A folder whose name ends with a slash stands for what is in it. */
static bool copy(const char *from, const char *to, GError **error)
{
    g_autofree char *source = g_strconcat(from, g_str_has_suffix(from, "/") ? "." : "", nullptr);
    return run((const char *[]){"/bin/cp", "-RL", "--", source, to, nullptr}, error);
}

static char **items_of(const char *list, const char *separator)
{
    g_auto(GStrv) parts = g_strsplit(list ? list : "", separator, -1);
    g_autoptr(GStrvBuilder) items = g_strv_builder_new();
    for (char **part = parts; *part; part++)
        if (*g_strstrip(*part))
            g_strv_builder_add(items, *part);
    return g_strv_builder_end(items);
}

/* The plain files at the top of the folder, each with words for its size and time. */
static GHashTable *survey(const char *folder)
{
    GHashTable *files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    g_autoptr(GDir) entries = g_dir_open(folder, 0, nullptr);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(folder, name, nullptr);
        struct stat status;
        if (stat(path, &status) == 0 && S_ISREG(status.st_mode))
            g_hash_table_insert(files, g_strdup(name),
                                g_strdup_printf("%lld %lld %ld", (long long)status.st_size,
                                                (long long)status.st_mtim.tv_sec,
                                                status.st_mtim.tv_nsec));
    }
    return files;
}

bool sandbox_open(Sandbox *sandbox, json_t *recipe, GError **error)
{
    sandbox->folder = g_dir_make_tmp("rota-condor-XXXXXX", error);
    if (!sandbox->folder || !recipe_get(recipe, "ShouldTransferFiles"))
        return sandbox->folder != nullptr;
    g_auto(GStrv) inputs = items_of(recipe_get(recipe, "TransferInput"), ",");
    for (char **input = inputs; *input; input++)
        if (!copy(*input, sandbox->folder, error))
            return false;
    if (g_strcmp0(recipe_get(recipe, "TransferExecutable"), "false") != 0) {
        g_autofree char *name = g_path_get_basename(recipe_get(recipe, "Cmd"));
        g_autofree char *program = g_build_filename(sandbox->folder, name, nullptr);
        unlink(program);
        if (!copy(recipe_get(recipe, "Cmd"), program, error))
            return false;
        chmod(program, 0755);
        recipe_set(recipe, "Cmd", program);
    }
    sandbox->brought = survey(sandbox->folder);
    return true;
}

static char **changed_files(const Sandbox *sandbox)
{
    g_autoptr(GHashTable) now = survey(sandbox->folder);
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    GHashTableIter files;
    g_hash_table_iter_init(&files, now);
    for (void *name, *state; g_hash_table_iter_next(&files, &name, &state);)
        if (g_strcmp0(state, g_hash_table_lookup(sandbox->brought, name)) != 0)
            g_strv_builder_add(names, name);
    return g_strv_builder_end(names);
}

/* By "name = path; ...". Else a file goes to the current directory. */
static char *destination_of(const char *output, const json_t *recipe)
{
    g_autofree char *name = g_path_get_basename(output);
    g_auto(GStrv) remaps = items_of(recipe_get(recipe, "TransferOutputRemaps"), ";");
    for (char **remap = remaps; *remap; remap++) {
        g_auto(GStrv) sides = items_of(*remap, "=");
        if (sides[0] && sides[1] && (g_str_equal(sides[0], name) || g_str_equal(sides[0], output)))
            return g_strdup(sides[1]);
    }
    return g_strdup(".");
}

bool sandbox_return_output(Sandbox *sandbox, const json_t *recipe, GError **error)
{
    if (!sandbox->brought)
        return true;
    const char *named = recipe_get(recipe, "TransferOutput");
    g_auto(GStrv) outputs = named ? items_of(named, ",") : changed_files(sandbox);
    for (char **output = outputs; *output; output++) {
        g_autofree char *from = g_build_filename(sandbox->folder, *output, nullptr);
        g_autofree char *to = destination_of(*output, recipe);
        sandbox->is_kept |= !copy(from, to, sandbox->is_kept ? nullptr : error);
    }
    if (sandbox->is_kept)
        g_prefix_error(error, "the output stays in %s: ", sandbox->folder);
    return !sandbox->is_kept;
}

void sandbox_clear(Sandbox *sandbox)
{
    if (sandbox->folder && !sandbox->is_kept && rmdir(sandbox->folder) != 0)
        run((const char *[]){"/bin/rm", "-rf", "--", sandbox->folder, nullptr}, nullptr);
    g_clear_pointer(&sandbox->brought, g_hash_table_unref);
    g_free(sandbox->folder);
}
