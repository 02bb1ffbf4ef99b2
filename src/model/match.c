#include "model/match.h"

#include "model/ads.h"
#include "model/node_kinds.h"

#include <math.h>
#include <string.h>

enum { ADMITTED_KEPT = 4096, MATCHES_KEPT = 256, NODES_NAMED_MAX = 3, CLAUSES_NAMED_MAX = 5 };

/* Nodes that no expression can tell apart. */
typedef struct {
    const NodeSpec *spec; /* the first of them */
    Ad *ad;
    const Expr *rank;
    GArray *nodes; /* uint32_t, rising */
} Kind;

struct Matchmaker {
    const Settings *settings;
    bool nodes_choose, nodes_rank, nodes_read_names;
    GArray *kinds[2];     /* Kind, made on first use: [true] has one for each node */
    GHashTable *admitted; /* a set of Shape */
    GHashTable *matches;  /* Match, by the bytes of its Verdicts */
    Evaluator *evaluator;
};

/* By the text, since `TARGET["Name"]` is no reference. Erring only costs time. */
static bool reads_names(const char *require, const char *rank, const char *attrs)
{
    const char *texts[] = {require, rank, attrs};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        if (texts[i] && (strcasestr(texts[i], "name") || strcasestr(texts[i], "machine")))
            return true;
    return false;
}

Matchmaker *matchmaker_new(const Settings *settings)
{
    Matchmaker *matchmaker = g_new0(Matchmaker, 1);
    matchmaker->settings = settings;
    matchmaker->evaluator = evaluator_new();
    matchmaker->admitted =
        g_hash_table_new_full((GHashFunc)shape_hash, shapes_alike, g_free, nullptr);
    matchmaker->matches = g_hash_table_new_full(
        g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, (GDestroyNotify)match_unref);
    for (guint i = 0; i < settings->nodes->len; i++) {
        const NodeSpec *node = &g_array_index(settings->nodes, NodeSpec, i);
        matchmaker->nodes_choose |= node->require || node->rank;
        matchmaker->nodes_rank |= node->rank != nullptr;
        matchmaker->nodes_read_names |= reads_names(node->require, node->rank, node->attrs);
    }
    return matchmaker;
}

void matchmaker_free(Matchmaker *matchmaker)
{
    for (size_t i = 0; i < G_N_ELEMENTS(matchmaker->kinds); i++)
        g_clear_pointer(&matchmaker->kinds[i], g_array_unref);
    g_hash_table_unref(matchmaker->admitted);
    g_hash_table_unref(matchmaker->matches);
    evaluator_free(matchmaker->evaluator);
    g_free(matchmaker);
}

bool matchmaker_nodes_rank(const Matchmaker *matchmaker)
{
    return matchmaker->nodes_rank;
}

static void clear_kind(gpointer kind)
{
    ad_free(((Kind *)kind)->ad);
    g_array_unref(((Kind *)kind)->nodes);
}

static GArray *group_nodes(const GArray *nodes, bool by_name)
{
    GArray *kinds = g_array_new(FALSE, FALSE, sizeof(Kind));
    g_array_set_clear_func(kinds, clear_kind);
    g_autoptr(GHashTable) places = g_hash_table_new(node_hash, nodes_alike); /* to index + 1 */
    for (uint32_t node = 0; node < nodes->len; node++) {
        NodeSpec *spec = &g_array_index(nodes, NodeSpec, node);
        guint place = by_name ? 0 : GPOINTER_TO_UINT(g_hash_table_lookup(places, spec));
        if (place == 0) {
            Ad *ad = ads_of_node(spec);
            Kind kind = {spec, ad, ad_lookup(ad, "Rank"),
                         g_array_new(FALSE, FALSE, sizeof(uint32_t))};
            place = g_array_append_val(kinds, kind)->len;
            g_hash_table_insert(places, spec, GUINT_TO_POINTER(place));
        }
        g_array_append_val(g_array_index(kinds, Kind, place - 1).nodes, node);
    }
    return kinds;
}

/* The kinds that are large enough for the job. */
static GPtrArray *kinds_for(Matchmaker *matchmaker, const Shape *shape)
{
    bool by_name =
        matchmaker->nodes_read_names || reads_names(shape->require, shape->rank, shape->attrs);
    GArray **all = &matchmaker->kinds[by_name];
    if (!*all)
        *all = group_nodes(matchmaker->settings->nodes, by_name);
    GPtrArray *kinds = g_ptr_array_new();
    for (guint i = 0; i < (*all)->len; i++)
        if (node_is_large_enough(matchmaker->settings, g_array_index(*all, Kind, i).spec, shape))
            g_ptr_array_add(kinds, &g_array_index(*all, Kind, i));
    return kinds;
}

static bool has_wishes(const Matchmaker *matchmaker, const Shape *shape)
{
    return matchmaker->nodes_choose || shape->require || shape->rank;
}

/* As in HTCondor, what is not a number is 0. */
static double rank_of(const Matchmaker *matchmaker, const Expr *rank, const Ad *my,
                      const Ad *target)
{
    Value value = expr_evaluate(matchmaker->evaluator, rank, my, target);
    return value_is_number(value) && !isnan(value_number(value)) ? value_number(value) : 0;
}

/* On a kind that matches. */
typedef struct {
    double node_rank, job_rank;
    const Kind *kind;
} Verdict;

static gint by_preference(gconstpointer first, gconstpointer second)
{
    const Verdict *a = first, *b = second;
    if (a->node_rank != b->node_rank)
        return a->node_rank > b->node_rank ? -1 : 1;
    return (a->job_rank < b->job_rank) - (a->job_rank > b->job_rank);
}

static GArray *judge_kinds(Matchmaker *matchmaker, const Shape *shape)
{
    g_autoptr(Ad) job = ads_of_job(shape);
    const Expr *rank = ad_lookup(job, "Rank");
    g_autoptr(GPtrArray) kinds = kinds_for(matchmaker, shape);
    GArray *verdicts = g_array_new(FALSE, FALSE, sizeof(Verdict));
    for (guint i = 0; i < kinds->len; i++) {
        const Kind *kind = kinds->pdata[i];
        if (!ads_match(matchmaker->evaluator, job, kind->ad))
            continue;
        Verdict verdict = {rank_of(matchmaker, kind->rank, kind->ad, job),
                           rank_of(matchmaker, rank, job, kind->ad), kind};
        g_array_append_val(verdicts, verdict);
    }
    return verdicts;
}

/* Sorts the verdicts. Kinds that tie share a stretch of the list, which is filled in node order. */
static Match *match_new(GArray *verdicts, guint node_count)
{
    g_array_sort(verdicts, by_preference);
    Match *match = g_rc_box_new0(Match);
    match->node_rank = g_new(double, (gsize)node_count + 1);
    for (guint node = 0; node < node_count; node++)
        match->node_rank[node] = NAN;
    g_autofree guint *stretch_of = g_new0(guint, (gsize)node_count + 1);
    g_autofree guint *next_in = g_new0(guint, (gsize)verdicts->len + 1);
    for (guint i = 0, stretch = 0; i < verdicts->len; i++) {
        const Verdict *verdict = &g_array_index(verdicts, Verdict, i);
        if (i > 0 && by_preference(verdict - 1, verdict) != 0)
            next_in[++stretch] = match->count;
        for (guint j = 0; j < verdict->kind->nodes->len; j++) {
            uint32_t node = g_array_index(verdict->kind->nodes, uint32_t, j);
            match->node_rank[node] = verdict->node_rank;
            stretch_of[node] = stretch;
        }
        match->count += verdict->kind->nodes->len;
    }
    match->nodes = g_new(uint32_t, (gsize)match->count + 1);
    for (uint32_t node = 0; node < node_count; node++)
        if (!isnan(match->node_rank[node]))
            match->nodes[next_in[stretch_of[node]]++] = node;
    return match;
}

Match *matchmaker_match(Matchmaker *matchmaker, const Shape *shape)
{
    if (!has_wishes(matchmaker, shape))
        return nullptr;
    g_autoptr(GArray) verdicts = judge_kinds(matchmaker, shape);
    g_autoptr(GBytes) key = g_bytes_new(verdicts->data, verdicts->len * sizeof(Verdict));
    Match *match = g_hash_table_lookup(matchmaker->matches, key);
    if (!match) {
        if (g_hash_table_size(matchmaker->matches) == MATCHES_KEPT)
            g_hash_table_remove_all(matchmaker->matches);
        match = match_new(verdicts, matchmaker->settings->nodes->len);
        g_hash_table_insert(matchmaker->matches, g_steal_pointer(&key), match);
    }
    return g_rc_box_acquire(match);
}

static void clear_match(gpointer match)
{
    g_free(((Match *)match)->nodes);
    g_free(((Match *)match)->node_rank);
}

void match_unref(Match *match)
{
    if (match)
        g_rc_box_release_full(match, clear_match);
}

/* ---- Saying why not ---- */

/* The nodes that one clause rules out. */
typedef struct {
    char *clause;
    bool is_the_jobs, is_undefined;
    guint count;
    GString *names;
} Veto;

static void free_veto(gpointer data)
{
    Veto *veto = data;
    g_free(veto->clause);
    g_string_free(veto->names, TRUE);
    g_free(veto);
}

static Veto *find_veto(GPtrArray *vetoes, const Expr *clause, bool is_the_jobs)
{
    g_autofree char *text = expr_to_text(clause);
    for (guint i = 0; i < vetoes->len; i++) {
        Veto *veto = vetoes->pdata[i];
        if (veto->is_the_jobs == is_the_jobs && g_str_equal(veto->clause, text))
            return veto;
    }
    if (vetoes->len == CLAUSES_NAMED_MAX)
        return nullptr;
    Veto *veto = g_new(Veto, 1);
    *veto = (Veto){g_steal_pointer(&text), is_the_jobs, true, 0, g_string_new(nullptr)};
    g_ptr_array_add(vetoes, veto);
    return veto;
}

static void gather_vetoes(const Matchmaker *matchmaker, const Ad *job, const Kind *kind,
                          bool of_the_job, GPtrArray *vetoes)
{
    const Ad *my = of_the_job ? job : kind->ad, *target = of_the_job ? kind->ad : job;
    g_autoptr(GPtrArray) clauses = expr_clauses(ad_lookup(my, "Requirements"));
    for (guint i = 0; i < clauses->len; i++) {
        Value value = expr_evaluate(matchmaker->evaluator, clauses->pdata[i], my, target);
        Veto *veto =
            value_is_true(value) ? nullptr : find_veto(vetoes, clauses->pdata[i], of_the_job);
        if (!veto)
            continue;
        veto->is_undefined &= value.type == VALUE_UNDEFINED;
        for (guint j = 0; j < kind->nodes->len && veto->count + j < NODES_NAMED_MAX; j++) {
            uint32_t node = g_array_index(kind->nodes, uint32_t, j);
            g_string_append_printf(veto->names, "%s%s", veto->names->len > 0 ? ", " : "",
                                   g_array_index(matchmaker->settings->nodes, NodeSpec, node).name);
        }
        veto->count += kind->nodes->len;
    }
}

static char *veto_text(Veto *veto)
{
    if (veto->count > NODES_NAMED_MAX)
        g_string_append_printf(veto->names, " and %u more", veto->count - NODES_NAMED_MAX);
    return g_strdup_printf("%s requirement `%s` rules out %s%s",
                           veto->is_the_jobs  ? "its"
                           : veto->count == 1 ? "the node's"
                                              : "the nodes'",
                           veto->clause, veto->names->str,
                           veto->is_undefined ? " (it reads an attribute that is not set)" : "");
}

GStrv matchmaker_explain(Matchmaker *matchmaker, const Shape *shape)
{
    g_autoptr(GPtrArray) vetoes = g_ptr_array_new_with_free_func(free_veto);
    if (has_wishes(matchmaker, shape)) {
        g_autoptr(Ad) job = ads_of_job(shape);
        g_autoptr(GPtrArray) kinds = kinds_for(matchmaker, shape);
        for (guint i = 0; i < kinds->len; i++) {
            gather_vetoes(matchmaker, job, kinds->pdata[i], true, vetoes);
            gather_vetoes(matchmaker, job, kinds->pdata[i], false, vetoes);
        }
    }
    GStrv sentences = g_new0(char *, (gsize)vetoes->len + 1);
    for (guint i = 0; i < vetoes->len; i++)
        sentences[i] = veto_text(vetoes->pdata[i]);
    return sentences;
}

/* It stops at as many as the job needs. */
static guint count_matching_nodes(Matchmaker *matchmaker, const Shape *shape)
{
    g_autoptr(Ad) job = ads_of_job(shape);
    g_autoptr(GPtrArray) kinds = kinds_for(matchmaker, shape);
    guint count = 0;
    for (guint i = 0; i < kinds->len && count < (guint)shape->nodes; i++) {
        const Kind *kind = kinds->pdata[i];
        count += ads_match(matchmaker->evaluator, job, kind->ad) ? kind->nodes->len : 0;
    }
    return count;
}

bool matchmaker_admits(Matchmaker *matchmaker, const Shape *shape, GError **error)
{
    if ((!has_wishes(matchmaker, shape) && !shape->attrs) ||
        g_hash_table_contains(matchmaker->admitted, shape))
        return true;
    if (!ads_check_job(shape, error))
        return false;
    guint count = count_matching_nodes(matchmaker, shape);
    if (count < (guint)shape->nodes) {
        g_auto(GStrv) sentences = matchmaker_explain(matchmaker, shape);
        g_autofree char *why = g_strjoinv("; ", sentences);
        if (count == 0)
            return fail(error, ROTA_ERROR_REFUSED, "no node matches the job: %s", why);
        return fail(error, ROTA_ERROR_REFUSED, "the job asks for %d nodes, and only %u match: %s",
                    shape->nodes, count, why);
    }
    if (g_hash_table_size(matchmaker->admitted) == ADMITTED_KEPT)
        g_hash_table_remove_all(matchmaker->admitted);
    g_hash_table_add(matchmaker->admitted, shape_copy(shape));
    return true;
}
