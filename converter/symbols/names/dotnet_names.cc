#include "converter/symbols/names/dotnet_names.h"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "converter/base/text/text.h"

namespace traceconv::symbols {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

// Rewrites a list of types from the spelling of IL to that of a rundown.
class SignatureSpeller {
 public:
  explicit SignatureSpeller(std::string_view text) : rest_(text) {}

  // "(A,B)". Gives nothing if the text is anything else.
  std::optional<std::string> spell() {
    std::string text = list('(', ')');
    if (failed_ || !rest_.empty()) return std::nullopt;
    return text;
  }

 private:
  static constexpr int kMaxDepth = 64;

  bool take(std::string_view text) {
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }

  std::string_view take_until(std::string_view stops) {
    const std::string_view text = rest_.substr(0, rest_.find_first_of(stops));
    rest_.remove_prefix(text.size());
    return text;
  }

  std::string list(char open, char close) {
    failed_ = failed_ || !take({&open, 1});
    std::string text(1, open);
    while (!failed_ && !take({&close, 1})) {
      if (text.size() > 1) {
        failed_ = !take(",");
        text += ',';
      }
      text += type();
    }
    return text + close;
  }

  // A rundown has neither the assembly of a type nor the types around it. Compilers make up names with angle brackets,
  // but those start with one; a list of type arguments follows a count.
  std::string type_name() {
    if (take("[")) {
      take_until("]");
      take("]");
    }
    std::string name;
    for (int open = 0; !rest_.empty(); rest_.remove_prefix(1)) {
      const char next = rest_.front();
      const bool is_made_up = open > 0 || name.empty() || name.back() == '.' || name.back() == '_';
      if (next == '<' && is_made_up) {
        ++open;
      } else if (next == '>' && open > 0) {
        --open;
      } else if (open == 0 && std::string_view("<>,()[&* ").find(next) != kNowhere) {
        break;
      }
      name += next;
      if (next == '/') name.clear();
    }
    failed_ = failed_ || name.empty();
    return name;
  }

  std::string plain_type() {
    if (take("class ")) return "class " + type_name();
    if (take("valuetype ")) return "value class " + type_name();
    if (take("native int")) return "int";
    if (take("native uint") || take("native unsigned int")) return "unsigned int";
    if (take("unsigned ")) return "unsigned " + type_name();
    if (take("method ")) {
      std::string result;
      for (const char* word : {"instance ", "explicit ", "unmanaged cdecl ", "unmanaged stdcall ",
                               "unmanaged thiscall ", "unmanaged fastcall "}) {
        if (take(word)) result += word;
      }
      take("unmanaged ");
      result += type();
      failed_ = failed_ || !take(" *");
      return "fnptr " + result + list('(', ')');
    }
    std::string name = type_name();
    // Methods that a program generates refer to types by address.
    if (take(" /* MT: ")) {
      name = "pMT: " + std::string(take_until(" "));
      take(" */");
    }
    constexpr std::array<std::pair<std::string_view, std::string_view>, 4> kWords{{{"string", "class System.String"},
                                                                                   {"object", "class System.Object"},
                                                                                   {"char", "wchar"},
                                                                                   {"typedref", "refany"}}};
    for (const auto& [word, spelled] : kWords) {
      if (name == word) return std::string(spelled);
    }
    return name.starts_with("uint") ? "unsigned " + name.substr(1) : name;
  }

  std::string type() {
    failed_ = failed_ || depth_ == kMaxDepth;
    if (failed_) return {};
    ++depth_;
    std::string text = plain_type();
    while (!failed_) {
      if (rest_.starts_with('<')) {
        text += list('<', '>');
      } else if (take("&")) {
        text += '&';
      } else if (take("*")) {
        text += '*';
      } else if (take("[")) {
        text += '[' + std::string(std::ranges::count(take_until("]"), ','), ',') + ']';
        failed_ = !take("]");
      } else if (const bool is_required = take(" modreq("); is_required || take(" modopt(")) {
        text.insert(0, (is_required ? "required_modifier " : "optional_modifier ") + type_name() + ' ');
        failed_ = !take(")");
      } else {
        break;
      }
    }
    --depth_;
    return text;
  }

  std::string_view rest_;
  int depth_ = 0;
  bool failed_ = false;
};

// Where the parentheses that end the text open.
size_t start_of_arguments(std::string_view text) {
  if (!text.ends_with(')')) return kNowhere;
  size_t open = 0;
  for (size_t at = text.size(); at-- > 0;) {
    if (text[at] == ')') ++open;
    if (text[at] == '(' && --open == 0) return at;
  }
  return kNowhere;
}

// The arguments of a name.
std::vector<std::string_view> arguments_of(std::string_view name) {
  std::vector<std::string_view> arguments;
  int depth = 0;
  for (size_t at = without_arguments(name).size(), start = at + 1; at < name.size(); ++at) {
    if (name[at] == '(' || name[at] == '[' || name[at] == '<') ++depth;
    if (name[at] == ')' || name[at] == ']' || name[at] == '>') --depth;
    if ((depth == 1 && name[at] == ',') || (at + 1 == name.size() && at > start)) {
      arguments.push_back(trim(name.substr(start, at - start)));
      start = at + 1;
    }
  }
  return arguments;
}

std::string with_built_in_spelled(std::string_view type) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 18> kBuiltIn{
      {{"System.Void", "void"},
       {"System.Boolean", "bool"},
       {"System.Char", "wchar"},
       {"System.SByte", "int8"},
       {"System.Byte", "unsigned int8"},
       {"System.Int16", "int16"},
       {"System.UInt16", "unsigned int16"},
       {"System.Int32", "int32"},
       {"System.UInt32", "unsigned int32"},
       {"System.Int64", "int64"},
       {"System.UInt64", "unsigned int64"},
       {"System.Single", "float32"},
       {"System.Double", "float64"},
       {"System.IntPtr", "int"},
       {"System.UIntPtr", "unsigned int"},
       {"System.TypedReference", "refany"},
       {"System.String", "class System.String"},
       {"System.Object", "class System.Object"}}};
  const std::string_view element = type.substr(0, type.find_first_of("[&*"));
  for (const auto& [full, spelled] : kBuiltIn) {
    if (element == full) return std::string(spelled).append(type.substr(element.size()));
  }
  return std::string(type);
}

// What both spellings of a type have: its own name, without namespace, outer types and type arguments.
std::string_view bare_type(std::string_view type) {
  if (type.starts_with("required_modifier ") || type.starts_with("optional_modifier ")) {
    type.remove_prefix(type.find(' ', type.find(' ') + 1) + 1);
  }
  for (const std::string_view word : {"value ", "class "}) {
    if (type.starts_with(word)) type.remove_prefix(word.size());
  }
  if (const size_t count = type.find('`'); count != kNowhere) type = type.substr(0, type.find_first_of("[<", count));
  return type.substr(type.find_last_of(".+") + 1);
}

}  // namespace

std::string_view without_arguments(std::string_view name) { return name.substr(0, start_of_arguments(name)); }

std::string parse_precompiled_method(std::string_view text) {
  const std::string_view head = without_arguments(text);
  const size_t colons = head.find("::");
  if (colons == kNowhere || head.size() == text.size()) return std::string(text);
  size_t start = colons;
  for (int depth = 0; start > 0 && (depth > 0 || head[start - 1] != ' '); --start) {
    if (head[start - 1] == ']') ++depth;
    if (head[start - 1] == '[') --depth;
  }
  std::string signature = "(";
  for (const std::string_view argument : arguments_of(text)) {
    if (signature.size() > 1) signature += ',';
    signature += with_built_in_spelled(argument);
  }
  return dotnet_method_name(head.substr(start, colons - start), head.substr(colons + 2), signature + ')');
}

bool may_be_same_method(std::string_view precompiled, std::string_view name) {
  const auto fits = [](std::string_view filled_in, std::string_view declared) {
    return declared.starts_with('!') || declared.starts_with("fnptr ") || bare_type(filled_in) == bare_type(declared);
  };
  return without_arguments(precompiled) == without_arguments(name) &&
         std::ranges::equal(arguments_of(precompiled), arguments_of(name), fits);
}

std::optional<DotnetMethod> parse_dotnet_method(std::string_view text) {
  if (text.ends_with(']')) text = text.substr(0, text.rfind('['));
  const size_t arguments = start_of_arguments(text);
  if (arguments == kNowhere) return std::nullopt;
  const size_t colons = text.substr(0, arguments).find("::");
  if (colons == kNowhere) return std::nullopt;
  // The result's type may name an assembly too, but no space follows that.
  const size_t close = text.substr(0, colons).rfind("] ");
  const size_t open = close == kNowhere ? kNowhere : text.rfind(" [", close);
  if (open == kNowhere || open + 2 >= close) return std::nullopt;
  const std::string_view assembly = text.substr(open + 2, close - open - 2);
  const std::string_view type = text.substr(close + 2, colons - close - 2);
  if (assembly.find_first_of("[]:/") != kNowhere || type.starts_with('(')) return std::nullopt;

  const std::string_view method = text.substr(colons + 2, arguments - colons - 2);
  const std::string_view listed = text.substr(arguments);
  const std::string signature = SignatureSpeller(listed).spell().value_or(std::string(listed));
  return DotnetMethod{std::string(assembly), dotnet_method_name(type, method, signature)};
}

std::string dotnet_method_name(std::string_view type, std::string_view method, std::string_view signature) {
  // The result's type comes first, and has parentheses of its own if it is a function pointer.
  const size_t arguments = std::min(start_of_arguments(signature), signature.size());
  return std::string(type).append(".").append(method).append(signature.substr(arguments));
}

}  // namespace traceconv::symbols
