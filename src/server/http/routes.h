/* routes.h - the paths that lead to methods, and what their parameters are.
 *
 * Every method of the daemon's table is at POST /v1/methods/NAME, with its parameters as the body.
 * A route is another way to the same method. Nothing here says who may do what.
 */
#pragma once

#include "base/json.h"

#define METHODS_PATH "/v1/methods/"

typedef enum {
    TYPE_TEXT,
    TYPE_FLAG,
    TYPE_INTEGER,
    TYPE_NUMBER,
    TYPE_TEXTS,
    TYPE_INTEGERS,
    TYPE_OBJECT,
    TYPE_REQUEST,
    TYPE_REQUESTS,
} ParameterType;

/* A name means the same for every method that has it. */
typedef struct {
    const char *name;
    ParameterType type;
    const char *meaning;
} Parameter;

const Parameter *parameter_find(const char *name); /* or null */

typedef struct {
    const char *method;
    const char *parameters; /* names with spaces between; "!" after one that is required */
    const char *result;     /* the name of its schema, or null */
} Signature;

const Signature *signature_find(const char *method); /* or null */

/* What a route does besides calling its method. */
typedef enum {
    FORM_PLAIN,
    FORM_ONE_JOB, /* {id} becomes `ids`, and that job's refusal is the reply's */
    FORM_EDIT,    /* the same, and the body is `changes` */
    FORM_SUBMIT,  /* the body may also be one request, or a list of them */
    FORM_TEXT,    /* the result is a text for Prometheus */
    FORM_FILE,    /* the result names a file, which is sent in its place */
    FORM_EVENTS,  /* the method only checks access; then the event stream begins */
    FORM_OPENAPI,
} RouteForm;

typedef struct {
    const char *verb;
    const char *path; /* a part in braces is a parameter */
    const char *method;
    RouteForm form;
} Route;

extern const Route routes[]; /* ends with {0} */

/* null if `path` is not the route's; else the parameters in it. */
json_t *route_match(const Route *route, const char *path);

/* Adds those of a query string, each as its type. */
bool parameters_from_query(json_t *params, const char *query, GError **error);
