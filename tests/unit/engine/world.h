/* world.h - random clusters, policies and events, from a seed. */
#pragma once

#include "scenario.h"

typedef enum {
    WORLD_PUNCTUAL = 1 << 0,   /* every job has a limit, runs exactly to it, and succeeds */
    WORLD_ONE_ENGINE = 1 << 1, /* the engine is never restarted or swapped for a copy */
} WorldTraits;

typedef struct {
    GRand *random;
    Scenario *s;
    char *cluster; /* the settings that a reload leaves alone */
    int node_count, reservations;
    bool is_rough; /* jobs overrun, and administrators use force */
    WorldTraits traits;
} World;

World *world_new(guint32 seed, WorldTraits traits);
void world_free(World *world);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(World, world_free)

/* Some time may pass, and then a job arrives or something is disturbed. */
void world_step(World *world);

/* A test for each seed, which is its data. ROTA_SEEDS=FIRST-LAST runs others. */
void add_seed_tests(const char *topic, const char *usual_seeds, GTestDataFunc test);
