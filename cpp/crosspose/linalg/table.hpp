// A caller's table of samples, and the centred samples that every method starts from.
#pragma once

#include <string>
#include <variant>

#include "crosspose/linalg/matrix.hpp"

namespace crosspose::linalg {

// Borrowed, contiguous rows. Error messages call it by `name`.
struct Table {
  std::variant<const double*, const float*> values;
  Index rows, columns;
  std::string name;
  // How many samples each row counts as. Null: one each.
  const double* weights = nullptr;

  double weight(Index row) const { return weights ? weights[row] : 1; }

  // out = ((x - origin) - shift) * gain, for `count` entries of a row from column `first` on.
  void centre(Index row, Index first, Index count, const double* origin, const double* shift,
              const double* gain, double* out) const;
};

// Throws std::invalid_argument, with the table's name and then the complaint.
void require_of(const Table& table, bool condition, const char* complaint);
void require_finite(const Table& table);

// Standard values are (x - mean) / scale.
struct Standardization {
  Vector mean, scale;
};

// A table less its column means, and less its constant columns: a fit never sees those.
// A weighted sample is also multiplied by the root of its weight, which weighs every product.
// Nothing is copied until it is asked for. The table's memory must outlive this object.
class CentredTable {
 public:
  // Refuses NaN, infinity and fewer than two rows. `unit_variance` also scales the columns.
  CentredTable(Table table, bool unit_variance);

  const Table& source() const { return table_; }
  const std::string& name() const { return table_.name; }
  Index sample_count() const { return table_.rows; }
  Index feature_count() const { return static_cast<Index>(varying_.size()); }
  // The columns that vary, which are the features.
  const Indices& varying() const { return varying_; }
  double total_weight() const { return total_weight_; }
  Standardization standardization() const;
  // The Frobenius norm of the centred samples.
  double norm() const { return norm_; }
  // A singular value below this is rounding error.
  double negligible() const { return negligible_; }

  Matrix samples() const;
  // Fills `out` with the samples from `first` on.
  void copy_samples(Index first, Eigen::Ref<Matrix> out) const;
  // Another table of the same width, centred and scaled as this one is.
  Matrix samples_of(const CentredTable& other) const;
  // Puts rows of zeros back where the constant columns were.
  Matrix widen(Matrix weights) const;

 private:
  // Sets origin_ and total_weight_. Gives the sums of x - origin_, and those of its square.
  std::pair<Vector, Vector> read_moments();

  Table table_;
  // The mean is origin + shift. Subtracting them in turn is exact for data far from zero.
  Vector origin_, shift_, gain_;
  Indices varying_;
  double total_weight_, norm_, negligible_;
};

}  // namespace crosspose::linalg
