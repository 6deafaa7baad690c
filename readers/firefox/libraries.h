// The libraries of a process, and frames in them.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "readers/firefox/document.h"

namespace traceconv::firefox {

// A profile counts addresses from where a library's image starts in memory, and the IR goes by offsets in its file.
// Only the file tells one from the other. So a library whose file is not found now never gets names.
class Libraries {
 public:
  // What the processes of a profile share.
  struct Origin {
    std::string file;
    std::map<std::string, std::string> paths{};  // By build id. A process in a sandbox does not know its own.
  };

  Libraries(TraceBuilder& trace, const Document& document, const Value& list, Origin& origin);

  size_t size() const { return libraries_.size(); }
  // For frames that have a name.
  MappingId without_addresses(size_t index);
  MappingId without_addresses(std::string_view name);
  // A frame that wants a name, by its address in the library.
  FrameId frame_in(size_t index, uint64_t relative, bool is_return);
  // The same by its address in the process, which only Gecko's layout has.
  FrameId frame_at(uint64_t address, bool is_return);

 private:
  struct Library {
    std::string path, build_id;
    uint64_t start = 0, end = 0;  // Both are 0 in the processed layout.
    uint64_t base = 0;            // Where the image starts.
    MappingId plain = MappingId::kNone;
    MappingId whole = MappingId::kNone;  // Set once its file has been looked for.
    std::vector<MappingId> code{};
  };

  void find_file(Library& library, size_t index);

  TraceBuilder& trace_;
  const Origin& origin_;
  MemoryCharge charge_;
  std::vector<Library> libraries_;
  std::vector<size_t> by_start_;
};

}  // namespace traceconv::firefox
