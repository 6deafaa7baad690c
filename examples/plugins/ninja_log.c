/* Reads .ninja_log: the last build's steps as slices, a lane for each job that ran at once.
 *   cc -shared -fPIC -o ninja_log.so ninja_log.c
 *   traceconv --plugin ./ninja_log.so build/.ninja_log -o build.pftrace
 * The bare numbers below are fields of the messages in ir.proto. */
#include <stdio.h>
#include <traceconv/plugin.h>

struct step {
  long long start_ms;
  long long end_ms;
  char* output;
};

static struct tc_message record, part, value;

static int describe(struct tc_host* host) {
  tc_string(&record, 1, "ninja-log");
  tc_string(&record, 2, "the steps of a ninja build");
  tc_uint(&record, 3, 1); /* reads */
  tc_string(&part, 1, "# ninja log v");
  tc_uint(&part, 2, 0); /* at offset 0 */
  tc_nest(&record, 5, &part);
  return tc_emit(host, TC_DESCRIPTION, &record);
}

static int lose(struct tc_host* host, const char* id, const char* message, size_t count, size_t offset, int damage) {
  tc_string(&record, 1, id);
  tc_string(&record, 2, message);
  tc_uint(&record, 3, count);
  tc_uint(&record, 4, offset);
  tc_uint(&record, 5, damage ? 2 : 0);
  return tc_emit(host, TC_LOSS, &record);
}

/* A line is: start, end, modification time, output and command hash, between tabs. */
static int parse_step(char* line, struct step* step) {
  int output = 0;
  if (sscanf(line, "%12lld\t%12lld\t%*[0-9]\t%n", &step->start_ms, &step->end_ms, &output) != 2 || output == 0)
    return 0;
  char* hash = strchr(line + output, '\t');
  if (hash == NULL || step->start_ms < 0 || step->end_ms < step->start_ms) return 0;
  *hash = '\0';
  step->output = line + output;
  return 1;
}

static int by_start(const void* left, const void* right) {
  const struct step* a = left;
  const struct step* b = right;
  return a->start_ms != b->start_ms ? (a->start_ms < b->start_ms ? -1 : 1) : strcmp(a->output, b->output);
}

static int emit_steps(struct tc_host* host, struct step* steps, size_t count) {
  tc_uint(&record, 1, 1); /* id */
  tc_sint(&record, 2, 1); /* pid */
  tc_string(&record, 3, "ninja");
  tc_emit(host, TC_PROCESS, &record);
  tc_uint(&record, 1, 1); /* id */
  tc_string(&record, 2, "step");
  tc_emit(host, TC_TYPE, &record);

  long long* busy_until = calloc(count + 1, sizeof *busy_until);
  size_t lanes = 0;
  qsort(steps, count, sizeof *steps, by_start);
  for (const struct step* step = steps; busy_until != NULL && step < steps + count; ++step) {
    size_t lane = 0;
    while (lane < lanes && busy_until[lane] > step->start_ms) ++lane;
    busy_until[lane] = step->end_ms;
    if (lane == lanes) {
      tc_uint(&record, 1, ++lanes);        /* id */
      tc_uint(&record, 3, 1);              /* process */
      tc_sint(&record, 4, (int64_t)lanes); /* tid */
      tc_emit(host, TC_TRACK, &record);
    }
    const char* slash = strrchr(step->output, '/');
    tc_uint(&record, 1, 4); /* COMPLETE */
    tc_sint(&record, 2, step->start_ms * 1000000);
    tc_uint(&record, 3, 1);        /* type */
    tc_uint(&record, 4, lane + 1); /* track */
    tc_string(&record, 5, slash != NULL ? slash + 1 : step->output);
    tc_sint(&record, 6, (step->end_ms - step->start_ms) * 1000000);
    tc_string(&value, 6, step->output);
    tc_string(&part, 2, "path");
    tc_nest(&part, 3, &value);
    tc_nest(&record, 11, &part); /* an arg */
    if (tc_emit(host, TC_EVENT, &record) != 0) return 1;
  }
  return busy_until == NULL;
}

static int read_log(struct tc_host* host) {
  struct tc_message text = {0};
  char block[4096];
  for (int64_t got; (got = host->read(host, block, sizeof block)) != 0; tc_append(&text, block, (size_t)got)) {
    if (got < 0) return 1;
  }
  tc_append(&text, "", 1);
  struct step* steps = calloc(text.size / 8 + 1, sizeof *steps); /* No step is shorter than that. */
  if (steps == NULL) return 1;
  size_t count = 0;
  char* const start = (char*)text.bytes;
  for (char *line = start, *end; line < start + text.size - 1; line = end + 1) {
    end = line + strcspn(line, "\r\n");
    *end = '\0';
    if (*line == '#' || *line == '\0') continue;
    struct step step;
    if (!parse_step(line, &step)) {
      lose(host, "bad_line", "skipped lines that are no step", 1, (size_t)(line - start), 1);
      continue;
    }
    /* Steps are logged as they end, and each build counts from zero. */
    if (count != 0 && step.end_ms < steps[count - 1].end_ms) {
      lose(host, "earlier_build", "left out the steps of earlier builds", count, 0, 0);
      count = 0;
    }
    steps[count++] = step;
  }
  return emit_steps(host, steps, count);
}

int traceconv_plugin_v1(struct tc_host* host, const char* action) {
  return tc_emit_header(host) || (strcmp(action, "read") == 0 ? read_log(host) : describe(host)) || tc_emit_end(host);
}
