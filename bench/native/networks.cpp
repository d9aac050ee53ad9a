// One pass of a MobileNet of SFace's shape, with random weights.
#include "crosspose/networks/mobilenet.hpp"
#include "timed.hpp"

namespace {

using namespace crosspose;

void mobilenet(benchmark::State& state) {
  constexpr Index kSide = 112, kLength = 128;
  constexpr Index kChannels[] = {32,  64,  128, 128, 256,  256,  512,         512,
                                 512, 512, 512, 512, 1024, 1024, 49 * kLength};
  MobileNet network(kSide, FloatTable::Random(29, kChannels[0]));
  for (int block = 0; block < 14; ++block) {
    const Index inputs = kChannels[block], outputs = kChannels[block + 1];
    const int step = block < 13 && block > 0 && outputs > inputs ? 2 : 1;
    const Eigen::ArrayXf ones = Eigen::ArrayXf::Ones(outputs);
    const FloatTable weights = FloatTable::Random(outputs, inputs) / std::sqrt(float(inputs));
    network.add_block(FloatTable::Random(12, inputs), step, pack_pointwise(weights, ones, ones));
  }
  const std::vector<std::uint8_t> image(3 * kSide * kSide, 200);
  Eigen::ArrayXf vector(kLength), map(14 * 14 * 512);
  const auto work = [&] {
    network.run({image.data(), kSide, kSide, 3}, vector.data(), 8, map.data());
    return vector.data();
  };
  timed(state, work, [&](auto) { return vector.allFinite() && !vector.isZero(); });
}

BENCHMARK(mobilenet)->Unit(benchmark::kMillisecond);

}  // namespace
