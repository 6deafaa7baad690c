// A program for LTTng-UST to record: two threads, nested calls, and a tracepoint with a field of each kind.
#define LTTNG_UST_TRACEPOINT_DEFINE
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#include "shop.h"

#include <pthread.h>
#include <stdlib.h>

static int orders;

static void price(int id) { lttng_ust_tracepoint(shop, order, id, id % 2 ? "tea" : "café"); }

static void serve(int id) {
  price(id);
  price(-id);
}

static void* counter(void* unused) {
  for (int id = 0; id < orders; ++id) serve(id);
  return unused;
}

int main(int count, char** words) {
  pthread_t second;
  orders = count > 1 ? atoi(words[1]) : 1;
  pthread_create(&second, NULL, counter, NULL);
  counter(NULL);
  return pthread_join(second, NULL);
}
