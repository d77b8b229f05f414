show(lognormal(mean: 1s, cv: 0.5));
