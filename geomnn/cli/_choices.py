"""What the options offer, spelled out so that ``--help`` imports neither torch nor NumPy.

``tests/cli/test_help.py`` compares each constant with the table that it is taken from.
"""

ACTIVATIONS = ("gaussian", "tanh", "sigmoid", "softplus", "relu", "step", "gelu", "silu", "elu", "erf")
METHODS = ("auto", "refined", "greedy", "random", "importance", "sampling", "ridgelet")
STUDY_METHODS = (*METHODS, "quadrature")
NORMS = ("sup", "l2")
EDGE_LAYOUTS = ("rows", "columns", "matrix")
LABEL_PLACES = ("name", "folder")

RADII = {"disk": 1.5, "spd": 1.0, "complex-ball": 0.5, "hpd": 0.7, "siegel": 0.5}
CONE = "cone"
TARGETS = {
    "disk": ("mix", "bump", "sech", "heat", CONE),
    "spd": ("mix", "bump", "wishart", "heat", CONE),
    "complex-ball": ("mix", "sech", CONE),
    "hpd": ("mix", "wishart", CONE),
    "siegel": ("mix", "berezin", CONE),
}
