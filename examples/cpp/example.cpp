// Matches textures across a change of light, and finds what two tables have in common.
#include <crosspose/matching/distances.hpp>
#include <crosspose/subspace/cca.hpp>
#include <crosspose/texture/descriptor.hpp>
#include <iostream>

using crosspose::Index;
using crosspose::Rows;

constexpr Index kImages = 5, kSide = 64, kGrid = 2;

// A row of LPQ histograms for each row of pixels.
Rows<float> describe(const Rows<float>& images) {
  const crosspose::Coder coder = crosspose::lpq(7, true);
  Rows<float> histograms(kImages, kGrid * kGrid * coder.bins);
  crosspose::block_histograms<float>({images.data(), kImages, kSide, kSide}, coder, {kGrid, kGrid},
                                     nullptr, histograms.data());
  return histograms;
}

bool match_textures() {
  const Rows<float> gallery = Rows<float>::Random(kImages, kSide * kSide);
  const Rows<float> probes = gallery * Eigen::VectorXf::LinSpaced(kSide * kSide, 1, 4).asDiagonal();
  const Rows<float> distances =
      crosspose::distances<float>(describe(probes), describe(gallery), crosspose::Metric::chi2);
  int right = 0;
  for (Index probe = 0, nearest; probe < kImages; ++probe) {
    distances.row(probe).minCoeff(&nearest);
    right += nearest == probe;
  }
  std::cout << right << " of " << kImages << " textures matched\n";
  return right == kImages;
}

bool couple_tables() {
  namespace subspace = crosspose::subspace;
  const Rows<double> x = Rows<double>::Random(500, 6);
  Rows<double> y = Rows<double>::Random(500, 4);
  y.col(0) = x.col(1) - x.col(2);
  const subspace::Views views{
      {{x.data(), x.rows(), x.cols(), "x"}, {y.data(), y.rows(), y.cols(), "y"}}};
  const subspace::CcaModel model =
      subspace::fit_cca(views, {0, 0}, {subspace::CcaObjective::sumcor, {2}}, false);
  const Eigen::VectorXd correlations = model.components.values.array() - 1;
  std::cout << "canonical correlations: " << correlations.transpose() << '\n';
  return correlations(0) > 0.999 && correlations(1) < 0.3;
}

int main() { return match_textures() && couple_tables() ? 0 : 1; }
