/* settings_keys.h - reading mappings through tables of keys: shared by the parts of the settings
 * reader, and of no use outside it.
 *
 * A reader sets an error with no place in it. The first to call blame() on the way out, which is
 * the one nearest the fault, adds the place.
 */
#pragma once

#include "formats/settings_file.h"
#include "formats/yaml_tree.h"

/* The top of the file or a queue, and the queues [first, end) that its keys stand over. */
typedef struct {
    const YamlNode *map;
    guint first, end;
} QueueScope;

typedef struct {
    const char *path;
    const YamlTree *tree;
    const SettingsOptions *options;
    GPtrArray *warnings;
    Settings *settings;
    QueueSpec queue_defaults;
    GArray *scopes; /* QueueScope, of each queue */
    bool blamed;
} Loader;

/* Reads `value` into `member`, whose type the reader knows. */
typedef bool KeyReader(Loader *loader, const YamlNode *value, void *member, GError **error);

/* A table of keys ends with {0}, and is read in its own order, whatever the file's. */
typedef struct {
    const char *name;
    KeyReader *read;
    size_t offset; /* of its member in the section's target */
} Key;

typedef struct {
    const Key *keys;
    void *target;
} Section;

#define SECTIONS(...) ((const Section[]){__VA_ARGS__, {}})

/* Every key of `map` must be in one of the sections. */
bool read_keys(Loader *loader, const YamlNode *map, const Section *sections, GError **error);

/* For a mapping whose keys are the user's own names. */
typedef bool EntryReader(Loader *loader, const char *name, const YamlNode *value, void *data,
                         GError **error);
bool read_entries(Loader *loader, const YamlNode *map, EntryReader *read, void *data,
                  GError **error);

/* Reads each item of a list. A single word is a list of one. */
bool read_items(Loader *loader, const YamlNode *list, KeyReader *read, void *data, GError **error);

bool blame(Loader *loader, Place place, GError **error); /* always false */
bool blame_in_text(Loader *loader, const YamlNode *value, size_t column, GError **error);
void warn_at(Loader *loader, Place place, const char *format, ...) G_GNUC_PRINTF(3, 4);

#define fail_at(loader, node, error, ...)                                                          \
    (set_error(error, ROTA_ERROR_INVALID, __VA_ARGS__), blame(loader, (node)->place, error))

/* ---- Values ---- */

bool expect_text(const YamlNode *value, GError **error);
bool value_whole(const YamlNode *value, int64_t least, int64_t most, int64_t *number,
                 GError **error);
bool value_decimal(const YamlNode *value, double least, double most, double *number,
                   GError **error);
bool value_choice(const YamlNode *value, const char *const *choices, int *index, GError **error);
bool value_is(const YamlNode *value, const char *word); /* in any case */

/* Compiles `text`, which is the value's own or begins like it. The settings own the result. */
bool value_formula(Loader *loader, const YamlNode *value, const char *text,
                   const char *const *names, const Formula **formula, GError **error);

KeyReader read_flag;          /* bool */
KeyReader read_weight;        /* double, from 0 */
KeyReader read_word;          /* const char * */
KeyReader read_words;         /* char ** */
KeyReader read_duration;      /* Duration */
KeyReader read_period;        /* Duration above 0 */
KeyReader read_time_bound;    /* the same, or NO_LIMIT for `none` */
KeyReader read_size;          /* int64_t */
KeyReader read_size_bound;    /* the same above 0, or NO_LIMIT */
KeyReader read_bound;         /* int64_t from 0, or NO_LIMIT */
KeyReader read_nonzero_bound; /* the same from 1 */
KeyReader read_node_names;    /* a set, from names and ranges such as n[01-16] */
KeyReader read_fixed_formula; /* const Formula *, over the fixed keywords */

/* ---- The parts that have files of their own. Each takes the Settings as its member. ---- */

KeyReader read_cluster_counters, read_nodes; /* settings_nodes.c, in this order */
KeyReader read_queues;                       /* settings_queues.c */
KeyReader read_http;                         /* settings_http.c; its member is an HttpSettings */
KeyReader read_aws;                          /* the same; its member is `aws_images` */
KeyReader read_submit_rules;                 /* settings_rules.c, after the queues */
KeyReader read_cluster, read_store;          /* settings_cluster.c, after the nodes */

/* settings_policy.c */
extern const Key policy_keys[], preemption_keys[]; /* of a Policy, and of a Preemption */
void warn_of_overrides(Loader *loader, const YamlNode *map, const Key *keys);
void warn_of_idle_terms(Loader *loader, const QueueScope *scope); /* once all queues are read */

/* settings_queues.c */
extern const Key job_keys[], quota_keys[]; /* of a QueueSpec, and of a Quota */
KeyReader read_owners;                     /* a table of quotas */
void warn_of_unused_default(Loader *loader, const YamlNode *map, const QueueSpec *queue);
