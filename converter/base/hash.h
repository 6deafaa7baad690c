// Hashes for tables. They are the same in every run, but are never written to a file.
#pragma once

#include <cstdint>
#include <string_view>

namespace traceconv {

uint64_t hash_bytes(std::string_view bytes);

// Mixes two numbers by folding their 128-bit product.
inline uint64_t hash_pair(uint64_t a, uint64_t b) {
  const auto fold = [](uint64_t x, uint64_t y) {
    const __uint128_t product = static_cast<__uint128_t>(x) * y;
    return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
  };
  return fold(a ^ fold(b + 1, 0xd6e8feb86659fd93), 0x9e3779b97f4a7c15);
}

// For tsl::robin_map: std::hash leaves numbers as they are, and aligned addresses would all collide.
struct NumberHash {
  template <typename T>
  size_t operator()(T number) const {
    return hash_pair(static_cast<uint64_t>(number), 0);
  }
};

}  // namespace traceconv
