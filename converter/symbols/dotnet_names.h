// The one name of a .NET method, "Namespace.Type.Method(signature)", whatever its tier and whoever listed it.
// Types are spelled as in the runtime's rundown, and so as in its own tools. A name ends with ")", so TraceEvent does
// not take it for the form below, which it would cut.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace traceconv::symbols {

struct DotnetMethod {
  std::string assembly;  // Without a folder or ".dll".
  std::string name;
};

// From "RET [Assembly] Type::Method(args)[Tier]", as in perf maps, jitdumps and files of `dotnet-trace collect-linux`.
// The tier is optional. Gives nothing for the runtime's stubs, and for the names of other compilers.
std::optional<DotnetMethod> parse_dotnet_method(std::string_view text);

// From the three texts of a rundown or of a method's load event.
std::string dotnet_method_name(std::string_view type, std::string_view method, std::string_view signature);

}  // namespace traceconv::symbols
