#include "fuzz/scratch_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>

#include "converter/base/errors.h"

namespace traceconv::fuzz {

ScratchFile::ScratchFile(std::string_view name) {
  const char* parent = std::getenv("TMPDIR");
  folder_ = std::string(parent != nullptr ? parent : "/tmp") + "/traceconv-fuzz-XXXXXX";
  if (::mkdtemp(folder_.data()) == nullptr) throw MachineError(errno_message(folder_, "create"));
  const std::string whole = folder_ + "/" + std::string(name);
  file_ = File(::open(whole.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600), whole);
  if (!file_.is_open()) throw MachineError(errno_message(whole, "create"));
}

ScratchFile::~ScratchFile() {
  ::unlink(path().c_str());
  ::rmdir(folder_.c_str());
}

const std::string& ScratchFile::fill(std::string_view bytes) const {
  file_.write_at(0, bytes);
  if (::ftruncate(file_.descriptor(), static_cast<off_t>(bytes.size())) != 0)
    throw MachineError(errno_message(path(), "truncate"));
  return path();
}

}  // namespace traceconv::fuzz
