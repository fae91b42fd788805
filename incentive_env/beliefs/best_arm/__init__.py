"""Which arm is best, and how good it is, under each world's posterior.

For independent arms with posterior densities f and CDFs F,

    P(a is best) = integral of f_a(x) prod_{b != a} F_b(x) dx,    E[max mu] = the same times x, summed over a.

`shared_mesh` integrates this on one mesh for all worlds, which suits Bernoulli arms with few pulls. `own_panels` fits a
mesh to each world, which suits everything else. `rays` is for jointly normal arms, where the product does not hold.
"""
