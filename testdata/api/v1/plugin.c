/* A plugin that reads anything as one instant, and writes the size of the stream. It includes no header of ours. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

struct tc_host {
  uint64_t size;
  int64_t (*read)(struct tc_host*, void*, size_t);
  int (*emit)(struct tc_host*, const void*, size_t);
};

#define HEADER "\x0a\x10\x0a\x0ctraceconv-ir\x10\x01"
#define END "\x7a\x00"
#define EMIT(bytes) host->emit(host, bytes, sizeof(bytes) - 1)

int traceconv_plugin_v1(struct tc_host* host, const char* action) {
  if (host->size < sizeof *host) return 1;
  if (strcmp(action, "describe") == 0) return EMIT(HEADER "\x72\x0f\x0a\x03old\x18\x01\x20\x01\x32\x04.old" END);
  if (strcmp(action, "read") == 0) {
    return EMIT(HEADER "\x2a\x08\x08\x01\x12\x04tick" "\x22\x04\x08\x01\x10\x02" "\x12\x06\x08\x01\x18\x01\x20\x01" END);
  }
  char text[4096];
  long long size = 0;
  for (int64_t got; (got = host->read(host, text, sizeof text)) > 0;) size += got;
  return host->emit(host, text, (size_t)snprintf(text, sizeof text, "%lld\n", size));
}
