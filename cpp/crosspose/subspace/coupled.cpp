#include "crosspose/subspace/coupled.hpp"

#include <map>

#include "crosspose/linalg/products.hpp"
#include "crosspose/runtime/checks.hpp"
#include "crosspose/subspace/bilinear.hpp"
#include "crosspose/subspace/cca.hpp"
#include "crosspose/subspace/lda.hpp"
#include "crosspose/subspace/pls.hpp"

namespace crosspose::subspace {
namespace {

using Space = std::vector<Projector>;

Projector without_offset(Matrix weights) {
  const Index count = weights.cols();
  return {std::move(weights), Vector::Zero(count)};
}

// What all the groups share.
class Poses {
 public:
  Poses(const Views& views, const CoupledOptions& options) : options_(options) {
    const bool cca = options.coupling == Coupling::cca;
    views_ = factor_views(views, false, weakest_pivot_under(cca ? options.ridge : 0), false);
    for (const FactoredView& view : views_) {
      if (cca) whitened_.emplace_back(view, options.ridge);
    }
    for (const auto& [from, to] : options.adjacent) {
      require(has(from) && has(to), "adjacent must name views that exist");
      misposed_[{from, to}] = {};
    }
    views.for_each(misposed_.size(), [&](Index i) {
      auto& [poses, coordinates] = *std::next(misposed_.begin(), i);
      const FactoredView &from = views_[poses.first], &to = views_[poses.second];
      coordinates = to.factored.reduce(to.table.samples_of(from.table));
    });
  }

  Space learn(const PoseGroup& group) const {
    const std::vector<int>& poses = group.poses;
    require(poses.size() >= 2 && group.kept >= 1 && group.kept <= int(poses.size()),
            "a space needs at least two views");
    for (int pose : poses) require(has(pose), "pairs must name views that exist");
    Space space = options_.coupling == Coupling::cca   ? couple_by_cca(poses)
                  : options_.coupling == Coupling::pls ? couple_by_pls(poses)
                                                       : couple_bilinearly(poses);
    require(space[0].offset.size() > 0, "views must have something in common, but do not covary");
    if (options_.discriminant) discriminate(group, space);
    space.resize(group.kept);
    const Matrix scores = space[0].scores(views_[poses[0]].factored.coordinates());
    const Vector signs = leading_signs(scores.transpose());
    for (Projector& projector : space) projector.apply_signs(signs);
    return space;
  }

  // Frees the pose's samples as its basis takes their place.
  void release_into(Index pose, CoupledModel& model) {
    const FactoredView view = std::move(views_[pose]);
    const Index rank = view.factored.rank();
    model.means[pose] = view.table.standardization().mean;
    model.bases[pose] = view.table.widen(view.factored.expand(Matrix::Identity(rank, rank)));
  }

 private:
  bool has(int pose) const { return pose >= 0 && pose < int(views_.size()); }

  Space couple_by_cca(const std::vector<int>& poses) const {
    std::vector<const WhitenedView*> members;
    for (int pose : poses) members.push_back(&whitened_[pose]);
    return cca_components(members, {CcaObjective::maxvar, options_.dimension}).projectors;
  }

  // Eq. 14 as a regression of the probe's pose on the gallery's. The probe's loadings carry D, so
  // that inverting them gives scores on the gallery's scale.
  Space couple_by_pls(const std::vector<int>& poses) const {
    require(poses.size() == 2, "PLS couples exactly two views");
    const auto samples_of = [&](int pose) -> PlsSamples {
      const FactoredView& view = views_[pose];
      require(view.people.empty(), "PLS needs everyone in every view");
      return {view.factored.coordinates(), view.table.norm(), view.table.negligible()};
    };
    PlsComponents parts = pls_components(samples_of(poses[0]), samples_of(poses[1]),
                                         PlsForm::simpls, options_.dimension);
    return {without_offset(std::move(parts.x.weights)),
            without_offset(dual_basis(parts.y.loadings))};
  }

  Space couple_bilinearly(const std::vector<int>& poses) const {
    std::vector<const FactoredView*> members;
    for (int pose : poses) members.push_back(&views_[pose]);
    Space space;
    for (const Matrix& basis : bilinear_components(members, options_.dimension).bases) {
      space.push_back(without_offset(dual_basis(basis)));
    }
    return space;
  }

  // Learns LDA with a class for each person, and folds it into the projectors that are kept.
  void discriminate(const PoseGroup& group, Space& space) const {
    std::vector<double> scores;
    Indices labels, label_of;
    Index classes = 0;
    const auto add = [&](int pose, const Matrix& projections) {
      scores.insert(scores.end(), projections.data(), projections.data() + projections.size());
      const Indices& people = views_[pose].people;
      for (Index i = 0; i < projections.cols(); ++i) {
        const Index person = people.empty() ? i : people[i];
        if (person >= Index(label_of.size())) label_of.resize(person + 1, -1);
        if (label_of[person] < 0) label_of[person] = classes++;
        labels.push_back(label_of[person]);
      }
    };
    for (std::size_t i = 0; i < group.poses.size(); ++i) {
      const int to = group.poses[i];
      add(to, space[i].scores(views_[to].factored.coordinates()));
      for (int from : group.poses) {
        const auto found = misposed_.find({from, to});
        if (found != misposed_.end()) add(from, space[i].scores(found->second));
      }
    }
    const Table table{scores.data(), Index(labels.size()), space[0].offset.size(), "latent scores"};
    const LdaModel lda = fit_lda(table, labels, {options_.shrinkage});
    for (int i = 0; i < group.kept; ++i) {
      space[i] = {times(space[i].weights, lda.directions),
                  transpose_times(lda.directions, space[i].offset - lda.mean)};
    }
  }

  const CoupledOptions& options_;
  std::vector<FactoredView> views_;
  std::vector<WhitenedView> whitened_;
  // The images of one pose in the coordinates of an adjacent one.
  std::map<std::pair<int, int>, Matrix> misposed_;
};

}  // namespace

CoupledModel fit_coupled(const Views& views, const std::vector<PoseGroup>& groups,
                         const CoupledOptions& options) {
  Poses poses(views, options);
  const std::size_t count = views.tables.size();
  CoupledModel model{std::vector<Vector>(count), std::vector<Matrix>(count),
                     std::vector<Space>(groups.size())};
  views.for_each(groups.size(), [&](Index i) { model.spaces[i] = poses.learn(groups[i]); });
  views.for_each(count, [&](Index pose) { poses.release_into(pose, model); });
  return model;
}

}  // namespace crosspose::subspace
