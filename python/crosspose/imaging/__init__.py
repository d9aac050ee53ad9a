"""Reading, warping and filtering pictures."""
