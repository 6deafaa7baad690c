// A library with every kind of name. It is never run.
#include <algorithm>
#include <cstdio>
#include <vector>

extern "C" {
__attribute__((noinline)) static int hidden_helper(int n) { return std::printf("%d", n) + 1; }
int exported(int n) { return hidden_helper(n) * hidden_helper(n + 1); }

// Aliases: global beats weak, then fewer underscores win, then the longer name.
int strong_name(int n) { return n * 3; }
int weak_and_longer_name(int) __attribute__((weak, alias("strong_name")));
int __underscored_and_longer(int n) { return n * 5; }
int plain(int) __attribute__((alias("__underscored_and_longer")));
int brief(int n) { return n * 7; }
int lengthier(int) __attribute__((alias("brief")));

int rust_legacy(int n) __asm__("_ZN4core3fmt9Formatter3pad17h0123456789abcdefE");
int rust_legacy(int n) { return n * 11; }
int rust_v0(int n) __asm__("_RNvNtCs1234_7mycrate6module8function");
int rust_v0(int n) { return n * 13; }
}

// Assembly often gives its labels no size.
__asm__(".text\n.globl sizeless\nsizeless: nop\nnop\nnop\nret\n");

namespace shapes {

template <typename T>
struct Box {
  __attribute__((noinline)) T area(T side) const { return side * side + margin; }
  T margin;
};
template struct Box<long>;

inline __attribute__((always_inline)) int innermost(volatile int* cell) { return *cell * *cell; }
inline __attribute__((always_inline)) int middle(volatile int* cell) { return innermost(cell) + *cell; }
int outer(volatile int* cell) { return middle(cell) ^ *cell; }

void order(std::vector<int>& numbers) {
  numbers.push_back(exported(1));
  std::sort(numbers.begin(), numbers.end(), [](int a, int b) { return a % 7 < b % 7; });
}

}  // namespace shapes
