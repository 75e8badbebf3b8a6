#include <pthread.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

void with_lock(void (*function)(void *), void *argument) {
    pthread_mutex_lock(&lock);
    function(argument);
    pthread_mutex_unlock(&lock);
}

struct call {
    void (*function)(void *);
    void *argument;
};

static void *call_after_a_while(void *erased) {
    struct call *call = erased;
    usleep(20000);
    call->function(call->argument);
    return 0;
}

void call_later(void (*function)(void *), void *argument) {
    static struct call call;
    pthread_t thread;
    call = (struct call){function, argument};
    pthread_create(&thread, 0, call_after_a_while, &call);
    pthread_detach(thread);
}
