/* A traceconv plugin as a shared library: one entry point, and helpers that encode the records of ir.proto.
 *
 * traceconv calls the entry point once, in a process of its own, so a plugin may keep globals and need free nothing.
 *   "describe"  emit a stream that holds one Description
 *   "read"      read the input's bytes, and emit a stream
 *   "write"     read a stream, and emit the output's bytes
 * It returns 0 on success. Otherwise what it printed to standard error becomes the message. */
#ifndef TRACECONV_PLUGIN_H
#define TRACECONV_PLUGIN_H

#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

struct tc_host {
  /* Of this struct, which may grow at its end. */
  uint64_t size;
  /* Returns the bytes stored: fewer than `size` only at the end, and a negative number on an error. */
  int64_t (*read)(struct tc_host* host, void* to, size_t size);
  /* Returns 0, or else the plugin should stop and return. */
  int (*emit)(struct tc_host* host, const void* bytes, size_t size);
};

__attribute__((visibility("default"))) int traceconv_plugin_v1(struct tc_host* host, const char* action);

#ifdef __cplusplus
}
#else

/* The fields of Record. ir.proto has the numbers of the other messages. */
enum {
  TC_HEADER = 1,
  TC_EVENT = 2,
  TC_PROCESS = 3,
  TC_TRACK = 4,
  TC_TYPE = 5,
  TC_MODULE = 6,
  TC_MAPPING = 7,
  TC_SYMBOL = 8,
  TC_FRAME = 9,
  TC_INFO = 10,
  TC_WATERMARK = 11,
  TC_LOSS = 12,
  TC_ERROR = 13,
  TC_DESCRIPTION = 14,
  TC_END = 15
};

/* A protobuf message being built. Start from {0}. It ends the process if memory runs out. */
struct tc_message {
  unsigned char* bytes;
  size_t size;
  size_t capacity;
};

static inline void tc_append(struct tc_message* m, const void* bytes, size_t size) {
  if (size > m->capacity - m->size) {
    m->capacity = 2 * (m->size + size);
    m->bytes = realloc(m->bytes, m->capacity);
    if (m->bytes == NULL) abort();
  }
  if (size != 0) memcpy(m->bytes + m->size, bytes, size);
  m->size += size;
}

static inline void tc_varint(struct tc_message* m, uint64_t value) {
  do {
    const unsigned char byte = (unsigned char)(value > 0x7f ? value | 0x80 : value);
    tc_append(m, &byte, 1);
    value >>= 7;
  } while (value != 0);
}

/* For uint32, uint64, bool and enums. */
static inline void tc_uint(struct tc_message* m, unsigned field, uint64_t value) {
  tc_varint(m, (uint64_t)field << 3);
  tc_varint(m, value);
}

static inline void tc_sint(struct tc_message* m, unsigned field, int64_t value) {
  tc_uint(m, field, value < 0 ? ~((uint64_t)value << 1) : (uint64_t)value << 1);
}

static inline void tc_double(struct tc_message* m, unsigned field, double value) {
  tc_varint(m, (uint64_t)field << 3 | 1);
  tc_append(m, &value, sizeof value);
}

static inline void tc_bytes(struct tc_message* m, unsigned field, const void* bytes, size_t size) {
  tc_varint(m, (uint64_t)field << 3 | 2);
  tc_varint(m, size);
  tc_append(m, bytes, size);
}

static inline void tc_string(struct tc_message* m, unsigned field, const char* utf8) {
  tc_bytes(m, field, utf8, strlen(utf8));
}

/* Adds `nested` as a field of `m`, and empties it for reuse. */
static inline void tc_nest(struct tc_message* m, unsigned field, struct tc_message* nested) {
  tc_bytes(m, field, nested->bytes, nested->size);
  nested->size = 0;
}

/* Emits `body` as a record of the kind TC_..., and empties it for reuse. Returns what `emit` does. */
static inline int tc_emit(struct tc_host* host, unsigned kind, struct tc_message* body) {
  static struct tc_message record;
  record.size = 0;
  tc_nest(&record, kind, body);
  return host->emit(host, record.bytes, record.size);
}

/* Every stream starts with the one and ends with the other. */
static inline int tc_emit_header(struct tc_host* host) {
  return host->emit(host, "\x0a\x10\x0a\x0ctraceconv-ir\x10\x01", 18);
}
static inline int tc_emit_end(struct tc_host* host) { return host->emit(host, "\x7a\x00", 2); }

#endif
#endif
