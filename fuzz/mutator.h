// Random bytes seldom make a number extreme and leave the file around it sound, which is what an overflow needs.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace traceconv::fuzz {

// `bytes` with one number replaced: a protobuf field if they are a message, else a decimal in text, else a word.
std::string with_extreme_number(std::string_view bytes, uint32_t seed);

}  // namespace traceconv::fuzz
