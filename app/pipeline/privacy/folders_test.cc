#include "app/pipeline/privacy/folders.h"

#include <gtest/gtest.h>

#include <utility>

namespace traceconv {
namespace {

TEST(Folders, LeaveNames) {
  const std::pair<const char*, const char*> cases[] = {
      {"run (/home/ann/app/main.py:12)", "run (main.py:12)"},
      {"JS:*draw /srv/shop/ui.js:1:2", "JS:*draw ui.js:1:2"},
      {R"(Source C:\Users\Ann Lee\My Code (x86)\a.h)", "Source a.h"},
      {R"(open \\server\share\a.txt)", "open a.txt"},
      {"load file:///home/ann/a.js", "load a.js"},
      {"fetch https://ann:pw@intranet/v1/items?next=/a/b done", "fetch items done"},
      {"connect (https://intranet:8080)", "connect ([path])"},
      {"cd /home/ann", "cd [path]"},
      {"/srv/shop/", "[path]"},
      {"cc -I/opt/shop/include", "cc include"},
      {"read ~/notes/a.txt", "read a.txt"},
      {"f<(lambda at ../src/a.cc:1:2)>::g<(lambda at /b/c.cc:3:4)>",
       "f<(lambda at a.cc:1:2)>::g<(lambda at c.cc:3:4)>"},
      {"mnt/c/Users/ann/a.py", "a.py"},
  };
  for (const auto& [name, redacted] : cases) {
    std::string scratch;
    EXPECT_EQ(without_folders(name, scratch), redacted);
    EXPECT_EQ(without_folders(redacted, scratch), redacted);
  }
}

TEST(Folders, AreNotEverySlash) {
  for (const char* name : {"net/http.(*conn).serve", "kworker/0:1", "operator/(A, B)", "read / write", "GC/Start",
                           "Ljava/lang/String;", "/", "GET /health"}) {
    std::string scratch;
    EXPECT_EQ(without_folders(name, scratch), name);
  }
}

TEST(Folders, LeavePaths) {
  EXPECT_EQ(file_name_only("shop/cart/a.go"), "a.go");
  EXPECT_EQ(file_name_only(R"(D:\build\App.dll)"), "App.dll");
  EXPECT_EQ(file_name_only("https://intranet/a.js?key=1"), "a.js");
  EXPECT_EQ(file_name_only("[kernel.kallsyms]"), "[kernel.kallsyms]");
  EXPECT_EQ(file_name_only("//anon"), "//anon");
}

}  // namespace
}  // namespace traceconv
