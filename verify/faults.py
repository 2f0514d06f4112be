"""Shows that the checks can fail: ``python -m verify.faults [NAME ...]`` plants each fault and names its catcher."""

import sys
from pathlib import Path

import torch

from .planting import Fault, main

FACTOR = 1 + 1e-6


def result(function, *arguments, **options):
    return FACTOR * function(*arguments, **options)


def argument(index):
    """For maps that return points, which have to stay on their manifold."""

    def distort(function, *arguments, **options):
        return function(*arguments[:index], FACTOR * arguments[index], *arguments[index + 1 :], **options)

    return distort


def gradient(linearize, *arguments):
    """Of a map that returns features and the combination of their gradients."""
    values, combine = linearize(*arguments)
    return values, lambda coefficients: FACTOR * combine(coefficients)


def heights(busemann, space, x, u, bias):
    values, combine = busemann(space, x, u, bias)
    return bias + FACTOR * (values - bias), combine


def member(path, distort, *hints, name=None):
    """A fault in ``Class.member``, or ``nn.Class.member``, which is also its default name."""
    return Fault(name or path.removeprefix("nn."), f"geomnn:{path}", distort, hints)


COMPLEX = "ComplexBall", "HPD", "Siegel"
MAPS = {
    "exp": argument(2),
    "dist": result,
    "log": result,
    "inner": result,
    "project_tangent": result,
    "riemannian_gradient": result,
}
MANIFOLDS = {
    "Euclidean": "test_maps_of_table_4",
    "PoincareBall": "test_maps_of_table_4",
    "Hyperboloid": "test_maps_of_the_quadrics",
    "Sphere": "test_maps_of_the_quadrics",
    "SPD": "test_maps_of_table_5",
    "SPDLogEuclidean": "test_maps_of_table_5",
    "Product": "test_network_on_a_product",
    **dict.fromkeys(COMPLEX, "test_maps_of_the_complex_spaces"),
}
# The checks of each symmetric space's layers, and of its Plancherel constant.
HYPERBOLIC = "test_hyperbolic_modules_follow_the_printed_formulas", "test_plancherel_constant_of_hyperbolic_space"
SPACES = {
    "Euclidean": ("test_the_flat_case_is_a_euclidean_network", "test_plancherel_constant_of_flat_space"),
    "PoincareBall": HYPERBOLIC,
    "Hyperboloid": HYPERBOLIC,
    "SPD": ("test_spd_modules_follow_the_repaired_formulas", "test_plancherel_constant_of_spd_matrices"),
}
HARMONIC = {
    "composite_distance": (result, "test_composite_distance_is_the_busemann_limit"),
    "varrho": (result, "test_plane_waves_are_laplace_eigenfunctions"),
    "laplace_eigenvalue": (result, "test_plane_waves_are_laplace_eigenfunctions"),
    "plancherel": (result, "test_plancherel_constant_of_complex_spaces"),
}
FEATURES = "test_horosphere_features_of_complex_spaces"
POLAR = "test_transform_of_a_black_box_on_the_complex_hyperbolic_plane"
INDUCED, DESIGNS = "test_induced_modules_sum_riemannian_gradients", "test_network_of_the_four_spd_designs"
SPHERICAL = "test_spherical_transform_up_to_dimension_64"
PLANES, BARE = "test_pseudo_hyperplane_modules_find_the_minimum", "test_coordinate_gradient_is_the_transposed_jacobian"

FAULTS = [
    *(member(f"{space}.{name}", MAPS[name], hint) for space, hint in MANIFOLDS.items() for name in MAPS),
    *(member(f"{space}.composite_distance", result, hint) for space, (hint, _) in SPACES.items()),
    # Flat space has varrho = 0, which no factor changes.
    *(member(f"{space}.varrho", result, hint) for space, (hint, _) in SPACES.items() if space != "Euclidean"),
    *(member(f"{space}.plancherel", result, hint) for space, (_, hint) in SPACES.items()),
    member("RootSystem.plancherel", result, "test_plancherel_constant_from_the_roots"),
    member("RootSystem.varrho", result, "test_inversion_from_the_roots"),
    member("RootSystem.laplace_eigenvalue", result, SPHERICAL),
    member("SphericalTransform.__call__", result, "test_reconstruction_of_a_radial_function"),
    member("SphericalTransform.invert", result, SPHERICAL),
    *(member(f"{space}.{name}", *fault) for space in COMPLEX for name, fault in HARMONIC.items()),
    member("manifolds.HopfHarmonics.kernel", result, POLAR, name="HopfHarmonics.kernel"),
    member(
        "manifolds.SphereHarmonics.kernel", result, "test_transform_from_one_polar_grid", name="SphereHarmonics.kernel"
    ),
    Fault("pairing", "geomnn:pairing", result, ("test_scalar_of_a_gaussian",)),
    # Horospheres reach the composite distance by a path of their own.
    *(member(f"{space}.busemann", heights, INDUCED, name=f"Horospheres.{space}.distance") for space in SPACES),
    *(member(f"{space}.busemann", gradient, INDUCED, name=f"Horospheres.{space}.gradient") for space in SPACES),
    *(member(f"{space}.busemann", heights, FEATURES, name=f"Horospheres.{space}.distance") for space in COMPLEX),
    *(member(f"{space}.busemann", gradient, FEATURES, name=f"Horospheres.{space}.gradient") for space in COMPLEX),
    *(
        member(f"nn.{features}.linearize", gradient, hint, name=f"{features}.gradient")
        for features, hint in {
            "Hyperplanes": "test_hyperplane_modules_give_the_matrix_forms",
            "Eigenvalues": INDUCED,
            "LaplaceEigenfunctions": INDUCED,
            "FeatureMap": INDUCED,
            "PseudoHyperplanes": PLANES,
        }.items()
    ),
    *(
        member(f"{space}._lower", result, BARE, name=f"{space}.coordinate_gradient")
        for space in ("PoincareBall", "SPD")
    ),
    member("nn.Eigenvalues._fixed_field", result, "test_fixed_field_is_a_gradient", name="Eigenvalues.fixed_field"),
    Fault("PseudoHyperplanes.search", "geomnn.nn._pseudo_hyperplanes:_foot", result, (PLANES,)),
    *(
        member(f"nn.{field}._design", result, DESIGNS, name=field)
        for field in ("EmbeddedField", "StructuredField", "ConstantField", "SpectralField")
    ),
    Fault(
        "SpectralField.step", "geomnn.manifolds._spd:spectral_step", argument(2), ("test_classifier_of_covariances",)
    ),
    member(
        "SPDLogEuclidean._step_in_log_coordinates",
        argument(2),
        "test_log_coordinates_give_the_printed_step",
        name="SPDLogEuclidean.printed_step",
    ),
    member("nn.Graph.__call__", result, "test_graph_network", name="Graph"),
    member("nn.BiMap.forward", result, "test_network_that_changes_manifold", name="BiMap"),
    member("nn.MobiusLinear.forward", result, "test_mobius_modules_collapse", name="MobiusLinear"),
]


if __name__ == "__main__":
    # A pool of threads would not survive a fork.
    torch.set_num_threads(1)
    sys.exit(main(FAULTS, Path(__file__).parent))
