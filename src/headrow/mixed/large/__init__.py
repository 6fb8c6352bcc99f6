"""The route for a problem that is too large to factorise: close approximations of its variances and its errors."""
