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

// From "RET Type::Method(A, B)", as in an r2rmap; any other text stays as it is. That form does not tell a class from a
// value type, and fills in type parameters, so only built-in types come out as in a rundown.
std::string parse_precompiled_method(std::string_view text);
// "Namespace.Type.Method" of a name.
std::string_view without_arguments(std::string_view name);
// Whether a name from an r2rmap can stand for the method that the runtime calls `name`.
bool may_be_same_method(std::string_view precompiled, std::string_view name);

// From the three texts of a rundown or of a method's load event.
std::string dotnet_method_name(std::string_view type, std::string_view method, std::string_view signature);

}  // namespace traceconv::symbols
