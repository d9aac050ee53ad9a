#include "crosspose/runtime/parallel.hpp"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <exception>
#include <future>
#include <stdexcept>
#include <system_error>
#include <thread>
#include <vector>

namespace crosspose {
namespace {

using Clock = std::chrono::steady_clock;

// Starting and joining a thread takes tens of microseconds.
constexpr double kNanosecondsPerThread = 150e3;
// Less work than this between two readings of the clock would make them show.
constexpr double kNanosecondsPerReading = 100e3;
constexpr std::chrono::milliseconds kCheckInterval{100};

// The first exception among the threads of one parallel_for, which stops the others.
struct Failure {
  std::atomic<bool> happened{false};
  std::exception_ptr first;

  template <class Work>
  void catch_from(Work work) {
    try {
      work();
    } catch (...) {
      if (!happened.exchange(true)) first = std::current_exception();
    }
  }
};

struct Abandoned {};  // thrown in the other threads, and never the first failure

std::atomic<int> chosen_count{0};
std::atomic<void (*)()> interrupt_check{nullptr};
thread_local bool kept_to_this_thread = false;
thread_local const Failure* shared_failure = nullptr;  // set while working on a threaded job
thread_local Clock::time_point next_check;

int usable_cores() {
#ifdef __linux__
  cpu_set_t cores;
  if (sched_getaffinity(0, sizeof cores, &cores) == 0) return CPU_COUNT(&cores);
#endif
  return static_cast<int>(std::max(1u, std::thread::hardware_concurrency()));
}

void run_tasks(std::ptrdiff_t first, std::ptrdiff_t last, double task_cost,
               const std::function<void(std::ptrdiff_t)>& task) {
  double unchecked = 0;
  for (auto i = first; i < last; ++i) {
    if ((unchecked += task_cost) >= kNanosecondsPerReading) {
      stop_if_interrupted();
      unchecked = 0;
    }
    task(i);
  }
}

}  // namespace

int thread_count() {
  if (kept_to_this_thread) return 1;
  if (const int count = chosen_count) return count;
  if (const char* variable = std::getenv("CROSSPOSE_THREADS"); variable && *variable) {
    const int count = std::atoi(variable);
    if (count < 1) throw std::invalid_argument("CROSSPOSE_THREADS must be a positive number");
    return count;
  }
  const char* share = std::getenv("OMP_NUM_THREADS");
  const int most = share ? std::atoi(share) : 0;
  return most > 0 ? std::min(most, usable_cores()) : usable_cores();
}

void set_thread_count(int count) {
  if (count < 0) throw std::invalid_argument("the thread count must not be negative");
  chosen_count = count;
}

void keep_to_this_thread() { kept_to_this_thread = true; }

void set_interrupt_check(void (*check)()) { interrupt_check = check; }

void stop_if_interrupted() {
  if (shared_failure && shared_failure->happened) throw Abandoned();
  const auto check = interrupt_check.load();
  if (!check || Clock::now() < next_check) return;
  check();
  next_check = Clock::now() + kCheckInterval;
}

void parallel_for(std::ptrdiff_t count, double task_cost,
                  const std::function<void(std::ptrdiff_t)>& task) {
  const double worthwhile = std::min<double>(count, count * task_cost / kNanosecondsPerThread);
  const int threads =
      shared_failure || worthwhile < 2 ? 1 : int(std::min<double>(thread_count(), worthwhile));
  if (threads == 1) return run_tasks(0, count, task_cost, task);

  std::atomic<std::ptrdiff_t> next{0};
  Failure failure;
  const std::ptrdiff_t batch = std::max<std::ptrdiff_t>(1, count / (16 * threads));
  const auto work = [&] {
    shared_failure = &failure;
    failure.catch_from([&] {
      for (std::ptrdiff_t first; !failure.happened && (first = next.fetch_add(batch)) < count;) {
        run_tasks(first, std::min(first + batch, count), task_cost, task);
      }
    });
    shared_failure = nullptr;
  };

  std::vector<std::future<void>> helpers;
  helpers.reserve(threads - 1);
  try {
    for (int i = 1; i < threads; ++i) helpers.push_back(std::async(std::launch::async, work));
  } catch (const std::system_error&) {
    // The system has no more threads; those that started share the work.
  }
  work();
  for (auto& helper : helpers) {
    while (helper.wait_for(kCheckInterval) == std::future_status::timeout) {
      failure.catch_from(stop_if_interrupted);
    }
    helper.get();
  }
  if (failure.first) std::rethrow_exception(failure.first);
}

void parallel_ranges(std::ptrdiff_t count, double item_cost,
                     const std::function<void(std::ptrdiff_t, std::ptrdiff_t)>& task) {
  const std::ptrdiff_t ranges =
      std::min<double>(count, 1 + 2 * count * item_cost / kNanosecondsPerThread);
  if (ranges == 0) return;
  parallel_for(ranges, count * item_cost / ranges, [&](std::ptrdiff_t range) {
    task(range * count / ranges, (range + 1) * count / ranges);
  });
}

}  // namespace crosspose
