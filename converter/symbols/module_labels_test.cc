#include "converter/symbols/module_labels.h"

#include <gtest/gtest.h>

namespace traceconv::symbols {
namespace {

TEST(ModuleLabels, GiveTheirPathBack) {
  EXPECT_EQ(path_in_label(label_of({.path = "/lib/a.so", .build_id = "\x12"})), "/lib/a.so");
  EXPECT_EQ(path_in_label(label_of({.path = "[vdso]", .build_id = "\x12"})), "[vdso]");
  EXPECT_EQ(path_in_label(refusal_label("/proc/kallsyms", "it is from another boot")), "/proc/kallsyms");
}

TEST(ModuleLabels, TellWhereNamesComeFrom) {
  EXPECT_EQ(name_source_of(label_of({.kind = ModuleKind::kJit, .pid = 7})), NameSource::kRuntime);
  for (const char* path : {"[kernel.kallsyms]", "/lib/modules/snd.ko", "/lib/modules/snd.ko.zst"})
    EXPECT_EQ(name_source_of(label_of({.path = path, .build_id = "\x12"})), NameSource::kKernel) << path;
  for (const char* path : {"/opt/app.kotlin/bin/app", "/usr/lib/libsnd.korg.so"})
    EXPECT_EQ(name_source_of(label_of({.path = path})), NameSource::kBinary) << path;
}

}  // namespace
}  // namespace traceconv::symbols
