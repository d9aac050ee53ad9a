// Threads that live for one call, so that a process may fork between calls.
#pragma once

#include <cstddef>
#include <functional>

namespace crosspose {

// The count last set, else CROSSPOSE_THREADS, else the cores that this process may run on, but at
// most OMP_NUM_THREADS, which process pools set in their workers. 1 after keep_to_this_thread().
int thread_count();
// 0 restores the default.
void set_thread_count(int count);
// For the workers of a caller's own pool: no later call from this thread starts others.
void keep_to_this_thread();

// Long work calls `check` about ten times a second, on any of its threads, and ends with whatever
// that throws. Null, the default, turns it off.
void set_interrupt_check(void (*check)());
// For each round of a long loop; parallel_for does it by itself. Costs one reading of the clock.
void stop_if_interrupted();

// Runs task(0) ... task(count - 1) and rethrows the first exception. `task_cost` is a rough time
// per task in nanoseconds: short jobs and nested calls stay on the calling thread.
// Tasks must write to disjoint memory, which makes results independent of the thread count.
void parallel_for(std::ptrdiff_t count, double task_cost,
                  const std::function<void(std::ptrdiff_t)>& task);

// The same for many tiny items: runs task(first, last) on consecutive ranges that cover them.
void parallel_ranges(std::ptrdiff_t count, double item_cost,
                     const std::function<void(std::ptrdiff_t, std::ptrdiff_t)>& task);

}  // namespace crosspose
