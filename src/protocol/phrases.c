#include "protocol/phrases.h"

static const char *const phrases[][2] = {
    {"resources", "no room"},
    {"order", "others first"},
    {"promise", "room is promised"},
    {"reservation", "room is reserved"},
    {"quota", "over quota"},
    {"dependency", "after other jobs"},
    {"held", "until released"},
    {"not_before", "before its begin time"},
    {"requirements", "no node suits it"},
    {"node_down", "nodes are out of use"},
    {"launch", "being launched"},
    {"unrecorded", "no record, as while the daemon was down"},
};

const char *cause_phrase(const char *code)
{
    for (size_t i = 0; i < G_N_ELEMENTS(phrases); i++)
        if (g_str_equal(phrases[i][0], code))
            return phrases[i][1];
    return code;
}

json_t *cause_phrases_to_json()
{
    json_t *object = json_object();
    for (size_t i = 0; i < G_N_ELEMENTS(phrases); i++)
        json_object_set_new(object, phrases[i][0], json_string(phrases[i][1]));
    return object;
}
