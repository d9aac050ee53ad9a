#pragma once

#include <benchmark/benchmark.h>

#include "crosspose/runtime/instruction_set.hpp"
#include "crosspose/runtime/parallel.hpp"

// Times `work` on one thread, unless `is_right` rejects its first answer. The checks only show
// that the work was done: bench/run.py compares the answers with those of other libraries.
template <class Work, class Check>
void timed(benchmark::State& state, Work work, Check is_right) {
  crosspose::set_thread_count(1);
  state.SetLabel(crosspose::name_of(crosspose::instruction_set()));
  if (!is_right(work())) return state.SkipWithError("wrong answer");
  for (auto _ : state) benchmark::DoNotOptimize(work());
}
