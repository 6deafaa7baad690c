// What a chunk's samples stand for. They have no weight of their own: jdk.ActiveSetting events state the period.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace traceconv::jfr {

// The JDK's period changes when another recording starts or stops.
class Periods {
 public:
  void set(int64_t time_ns, int64_t period) { changes_.emplace_back(time_ns, period); }
  // Call it before at(). Without a change of its own, a chunk goes on as the one before it ended.
  void settle(const Periods& before);
  // 0 if it is unknown.
  int64_t at(int64_t time_ns) const;

 private:
  std::vector<std::pair<int64_t, int64_t>> changes_;
};

class Sampling {
 public:
  enum class Engine : uint8_t { kCpu, kWall, kCounter };

  static bool is_of_interest(std::string_view event_class);
  void add_setting(std::string_view event_class, std::string_view name, std::string_view value, int64_t time_ns);
  void settle(const Sampling& before);

  // What jdk.ExecutionSample holds. async-profiler puts whatever it samples there.
  Engine engine() const { return engine_; }
  const std::string& counter() const { return profiler_.event; }
  // Whether wall-clock samples were taken as well. Some versions put those there too, with a thread state.
  bool has_second_engine() const { return profiler_.wall_ns && engine_ != Engine::kWall; }

  int64_t execution_period(int64_t time_ns) const { return execution_.at(time_ns); }
  int64_t native_period_ns(int64_t time_ns) const { return native_.at(time_ns); }
  int64_t wall_period_ns() const;

 private:
  struct AsyncProfiler {
    std::string event;
    std::optional<int64_t> interval;
    std::optional<int64_t> wall_ns;
  };

  Periods execution_;
  Periods native_;
  AsyncProfiler profiler_;
  bool has_settings_ = false;
  Engine engine_ = Engine::kCpu;
};

}  // namespace traceconv::jfr
