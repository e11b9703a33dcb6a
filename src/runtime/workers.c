#include "runtime/workers.h"

#include "runtime/gate.h"

#include <signal.h>

typedef struct thread {
    struct thread *next;
    wr_workers *workers;
    pthread_t id;
    uint32_t number; // from 1; the same each time, so that it finds its own data in its cache
    uint64_t jobs_seen;
} thread;

struct wr_workers {
    wr_budget *budget;
    atomic_bool borrowed;
    thread *threads;
    uint32_t thread_count;
    wr_gate posted, left;

    pthread_mutex_t lock; // guards the rest
    wr_work *work;        // NULL once the job takes no more workers
    void *context;
    uint32_t wanted;
    uint64_t jobs, joined;
    bool stopping;
};

static void *serve(void *argument) {
    thread *self = argument;
    wr_workers *workers = self->workers;
    for (bool stopping = false; !stopping;) {
        wr_gate_wait(&workers->posted, self->jobs_seen + 1);
        pthread_mutex_lock(&workers->lock);
        self->jobs_seen = workers->jobs;
        stopping = workers->stopping;
        wr_work *work = self->number < workers->wanted ? workers->work : NULL;
        void *context = workers->context;
        workers->joined += work != NULL;
        pthread_mutex_unlock(&workers->lock);
        if (!work) continue;
        work(context, self->number);
        wr_gate_pass(&workers->left);
    }
    return NULL;
}

static bool spawn(thread *self) {
    // The default can be as little as 128 KiB, and the deepest SQL allowed needs a few MiB.
    enum { STACK_BYTES = 8 << 20 };
    pthread_attr_t attributes;
    if (pthread_attr_init(&attributes) != 0) return false;
    const bool ok = pthread_attr_setstacksize(&attributes, STACK_BYTES) == 0 &&
                    pthread_create(&self->id, &attributes, serve, self) == 0;
    pthread_attr_destroy(&attributes);
    return ok;
}

static bool start_thread(wr_workers *workers) {
    thread *started = wr_alloc(workers->budget, sizeof *started);
    if (!started) return false;
    *started = (thread){.next = workers->threads,
                        .workers = workers,
                        .number = workers->thread_count + 1,
                        .jobs_seen = workers->jobs};
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    bool ok = spawn(started);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (!ok) {
        wr_free(workers->budget, started, sizeof *started);
        return false;
    }
    workers->threads = started;
    workers->thread_count++;
    return true;
}

wr_workers *wr_workers_create(wr_budget *budget) {
    wr_workers *workers = wr_alloc(budget, sizeof *workers);
    if (!workers) return NULL;
    *workers = (wr_workers){.budget = budget, .lock = PTHREAD_MUTEX_INITIALIZER};
    workers->posted = WR_GATE_INIT;
    workers->left = WR_GATE_INIT;
    return workers;
}

static void post(wr_workers *workers, uint32_t count, wr_work *work, void *context) {
    pthread_mutex_lock(&workers->lock);
    workers->work = work;
    workers->context = context;
    workers->wanted = count;
    workers->stopping = work == NULL;
    workers->jobs++;
    pthread_mutex_unlock(&workers->lock);
    wr_gate_pass(&workers->posted);
}

void wr_workers_destroy(wr_workers *workers) {
    if (!workers) return;
    post(workers, 0, NULL, NULL);
    while (workers->threads) {
        thread *ending = workers->threads;
        workers->threads = ending->next;
        pthread_join(ending->id, NULL);
        wr_free(workers->budget, ending, sizeof *ending);
    }
    wr_free(workers->budget, workers, sizeof *workers);
}

void wr_workers_run(wr_workers *workers, uint32_t count, wr_work *work, void *context) {
    if (count <= 1 || atomic_exchange(&workers->borrowed, true)) {
        work(context, 0);
        return;
    }
    while (workers->thread_count + 1 < count && start_thread(workers)) {
    }
    post(workers, count, work, context);
    work(context, 0);

    // The tasks have all been taken, so a thread that has not woken yet is not waited for.
    pthread_mutex_lock(&workers->lock);
    workers->work = NULL;
    const uint64_t joined = workers->joined;
    pthread_mutex_unlock(&workers->lock);
    wr_gate_wait(&workers->left, joined);
    atomic_store(&workers->borrowed, false);
}
