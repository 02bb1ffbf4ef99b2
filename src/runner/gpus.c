#include "runner/gpus.h"

#include "runner/system.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ANSWER_WITHIN_MS = 60000 }; /* a cold driver takes seconds for each card */

typedef struct {
    unsigned long long total, free, used;
} NvmlMemory;

/* Each returns 0 for success. */
typedef struct {
    int (*init)(void);
    int (*count)(unsigned *count);
    int (*handle)(unsigned index, void **device);
    int (*uuid)(void *device, char *text, unsigned size);
    int (*name)(void *device, char *text, unsigned size);
    int (*memory)(void *device, NvmlMemory *memory);
} Nvml;

static bool load(Nvml *nvml)
{
    void *library = dlopen("libnvidia-ml.so.1", RTLD_NOW);
    return library && (nvml->init = dlsym(library, "nvmlInit_v2")) &&
           (nvml->count = dlsym(library, "nvmlDeviceGetCount_v2")) &&
           (nvml->handle = dlsym(library, "nvmlDeviceGetHandleByIndex_v2")) &&
           (nvml->uuid = dlsym(library, "nvmlDeviceGetUUID")) &&
           (nvml->name = dlsym(library, "nvmlDeviceGetName")) &&
           (nvml->memory = dlsym(library, "nvmlDeviceGetMemoryInfo"));
}

static void write_gpus(int fd)
{
    Nvml nvml;
    unsigned count = 0;
    if (!load(&nvml))
        return;
    int status = nvml.init();
    if (status != 0 || (status = nvml.count(&count)) != 0)
        g_message("no GPUs: NVML gave error %d", status);
    for (unsigned i = 0; i < count; i++) {
        Gpu gpu = {};
        void *device;
        if ((status = nvml.handle(i, &device)) != 0 ||
            (status = nvml.uuid(device, gpu.uuid, sizeof gpu.uuid - 1)) != 0) {
            g_message("GPU %u is left out: NVML gave error %d", i, status);
            continue;
        }
        nvml.name(device, gpu.name, sizeof gpu.name - 1);
        NvmlMemory memory;
        if (nvml.memory(device, &memory) == 0) /* not where the memory is the machine's */
            gpu.mem = (int64_t)memory.total;
        if (write(fd, &gpu, sizeof gpu) < 0)
            return;
    }
}

GArray *gpus_find()
{
    GArray *gpus = g_array_new(false, false, sizeof(Gpu));
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) < 0)
        return gpus;
    pid_t child = fork();
    if (child == 0) {
        close_all_but(ends[1], ends[1]);
        write_gpus(ends[1]);
        _exit(0);
    }
    close(ends[1]);

    struct pollfd answer = {.fd = ends[0], .events = POLLIN};
    Gpu gpu;
    int ready;
    while ((ready = poll(&answer, 1, ANSWER_WITHIN_MS)) > 0 &&
           read(ends[0], &gpu, sizeof gpu) == sizeof gpu)
        g_array_append_val(gpus, gpu);
    close(ends[0]);
    if (ready == 0) {
        g_message("NVML does not answer; going on with %u GPUs", gpus->len);
        kill(child, SIGKILL);
    } else if (child > 0) {
        waitpid(child, nullptr, 0);
    }
    return gpus;
}
