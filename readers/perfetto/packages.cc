#include "readers/perfetto/packages.h"

#include <algorithm>

#include "converter/base/text/text.h"
#include "converter/ir/attributes.h"
#include "schemas/perfetto_numbers.h"
#include "schemas/perfetto_properties.h"

namespace traceconv::perfetto {
namespace {

constexpr int64_t kUidsPerUser = 100'000;

}  // namespace

void Packages::read_list(std::string_view package_list) {
  namespace key = perfetto_property;
  using Wire = pftrace::Package;
  Message(package_list).each_message(pftrace::PackageList::kPackages, [&](const Message& package) {
    const std::string name = repair_utf8(package.bytes(Wire::kName));
    Buffer args;
    add_arg(args, key::kPackage).string(name);
    add_arg(args, key::kPackageUid).integer(package.as_int(Wire::kUid));
    add_arg(args, key::kVersionCode).integer(package.as_int(Wire::kVersionCode));
    add_arg(args, key::kDebuggable).boolean(package[Wire::kDebuggable] != 0);
    add_arg(args, key::kProfileable).boolean(package[Wire::kProfileable] != 0);
    if (packages_.try_emplace({package.as_int(Wire::kUid), name}, Package{std::string(args.view())}).second)
      charge_.add(static_cast<int64_t>(2 * args.size()) + 128);
  });
}

// Packages may share a uid. An app's processes are then known by their names: "com.shop" and "com.shop:sync".
Packages::Package* Packages::package_of(std::string_view process_name, int64_t uid) {
  uid %= kUidsPerUser;
  const auto named = packages_.find({uid, std::string(process_name.substr(0, process_name.find(':')))});
  if (named != packages_.end()) return &named->second;
  const auto first = packages_.lower_bound({uid, ""});
  const auto end = packages_.lower_bound({uid + 1, ""});
  return first != end && std::next(first) == end ? &first->second : nullptr;
}

void Packages::finish() {
  for (const auto& [id, uid] : tracks_.uids()) {
    Process& process = context_.trace.catalog.edit(id);
    Buffer arg;
    add_arg(arg, perfetto_property::kUid).integer(uid);
    process.attributes += arg.view();
    if (Package* package = package_of(process.name, uid)) {
      process.attributes += package->attributes;
      package->is_used = true;
    }
  }
  const auto unused = std::ranges::count_if(packages_, [](const auto& entry) { return !entry.second.is_used; });
  if (unused != 0) context_.trace.losses.add_named(kBookkeeping, "packages without a process", unused);
}

}  // namespace traceconv::perfetto
