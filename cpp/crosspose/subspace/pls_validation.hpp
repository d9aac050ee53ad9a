// Cross-validation of PLS regression (NIPALS) for every number of components at once.
//
// The cross-products are formed once. A fold takes its own rows out of them, and corrects what is
// left to the mean and scale of its training rows, so nothing leaks from the rows that it tests.
// Where that would cost digits, the fold is fitted anew from its training rows.
#pragma once

#include "crosspose/subspace/pls.hpp"

namespace crosspose::subspace {

struct Fold {
  Indices test;
  std::optional<Indices> train = {};  // none: all the other rows
};

// Errors are weighted sums of squares in the units of Y. Row k is for k + 1 components; a fold
// that holds fewer repeats its last error.
struct PlsValidation {
  Matrix fold_errors;      // components x folds
  Matrix response_errors;  // components x responses
  Index refits;            // the folds that were fitted anew
  PlsModel model;          // of all the rows, with as many components
};

// `components` is cut to what the shape of X allows.
PlsValidation cross_validate_pls(const Table& x, const Table& y, const std::vector<Fold>& folds,
                                 Index components, bool scale);

}  // namespace crosspose::subspace
