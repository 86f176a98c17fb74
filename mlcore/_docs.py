"""Entries that many estimators' docstrings share.

A docstring line such as `{max_iter}` stands for the entry of that name, and `{n_neighbors:pairs}` for one of a
name's several meanings. A parameter's default is taken from the class's signature.
"""

import inspect
import re
import textwrap

_PLACEHOLDER = re.compile(r"^(?P<indent> *)\{(?P<key>\w+(:\w+)?)\}$", re.MULTILINE)

# Each entry is a type and a description.
_PARAMETERS = {
    "n_components:rank": (
        "int or None",
        "The rank of the metric, and the width of the embedding. None sets no limit.",
    ),
    "n_components:principal": (
        "int or None",
        "Keep this many leading principal directions of the learned embedding. None keeps all.",
    ),
    "n_components:online": ("int or None", "Keep this many directions of largest weight. None keeps all."),
    "scale": (
        '{"auto", "uniform", "standard"} or None',
        'The unlearned metric. "standard" standardises the columns, "uniform" divides them all by one number, and '
        'None leaves their units alone. "auto" takes whichever of the first two agrees better with the supervision.',
    ),
    "scale:chunklets": (
        '{"auto", "uniform", "standard"} or None',
        'The columns that the identity in `shrinkage` refers to: standardised ("standard"), or as they are '
        '("uniform", None). "auto" chooses by cross-validation.',
    ),
    "scale:kernel": (
        '{"auto", "uniform", "standard"} or None',
        'How the columns are scaled before the kernel. "standard" standardises them, "uniform" divides them all by '
        'one number, and None leaves their units alone. "auto" takes whichever of the first two agrees better with '
        "the supervision. χ² and your own kernels get X unscaled.",
    ),
    "normalize": (
        "bool",
        "Centre the rows and scale their embedding to unit length, so that distances rank as the cosine does.",
    ),
    "normalize:nonlinear": (
        "bool",
        "Scale each row's embedding to unit length, so that distances rank as the cosine does.",
    ),
    "alpha": ("float", "The strength of a pull towards the unlearned metric, which matters when rows are few."),
    "hedge": (
        "bool",
        "On up to 1,000 labelled rows, where a fit can learn their noise, blend the metric with the unlearned one, and "
        'the two scales of "auto" with each other, as far as cross-validation advises. That takes up to ten fits. It '
        "does not apply with `alpha=0` or an `n_components`.",
    ),
    "n_principal": (
        'int, "auto" or None',
        "Given labels or targets, learn only in this many leading principal directions, and in those along which the "
        "classes' means or the targets differ. Any others keep an even weight. None learns in all directions. "
        '"auto" is 112, or twice the root of the number of rows if that is more; LMNN and NCA take up to 200. '
        "It applies only where it leaves out 40% of the directions, and never in the paper's form.",
    ),
    "shrinkage:scatter": (
        'float or "auto"',
        "How far, from 0 to 1, the scatter within classes or chunklets moves towards a multiple of the identity. "
        '"auto" chooses by cross-validation.',
    ),
    "shrinkage:blend": (
        'float or "auto"',
        "The share, from 0 to 1, of the embedding's variance that is given back to the unlearned metric, since the "
        'optimum tends to have a very low rank. "auto" chooses it on held-out rows or constraints.',
    ),
    "n_neighbors:targets": (
        "int",
        "The number of target neighbours: the nearest rows of its own class that each row is drawn to.",
    ),
    "n_neighbors:pairs": (
        "int or None",
        "Given labels, pair each row with this many nearest positives (of its class) and nearest negatives (of "
        "other classes). None draws random pairs.",
    ),
    "n_neighbors:triplets": (
        "int or None",
        "Given labels, form triplets of each row with this many nearest positives (of its class) and nearest "
        "negatives (of other classes). None draws random triplets.",
    ),
    "n_neighbors:general": (
        "int or None",
        "Given labels, form triplets of each row with this many nearest positives (of its class) and nearest "
        "negatives (of other classes); or pairs, if `bounds` is given. None draws random pairs.",
    ),
    "push": (
        "float",
        "The weight of the margin violations, above 0 and at most 1. The pull on target neighbours has the rest.",
    ),
    "max_impostors": (
        "int or None",
        "A row with more impostors than this keeps a random sample of them, weighted up. None keeps all.",
    ),
    "bounds": (
        "(float, float) or None",
        "The distances, not squared, that similar pairs should stay within and dissimilar pairs beyond. None sets "
        "them from the distances in the data.",
    ),
    "margin": (
        "float or None",
        "The margin of triplets, in squared distance. None gives each triplet half its own mean squared distance.",
    ),
    "gamma": ("float", "γ, the price of slack. Infinity makes the constraints hard."),
    "solver": (
        '{"auto", "bregman", "lbfgs"}',
        "Cyclic Bregman projections, or L-BFGS, which reaches the same optimum sooner but needs a finite `gamma`. "
        '"auto" is L-BFGS where it applies.',
    ),
    "kernel": (
        '{"linear", "polynomial", "rbf", "chi2"} or callable',
        "The kernel. A callable takes two matrices and returns the kernel of their rows.",
    ),
    "kernel_gamma": (
        "float or None",
        "g in the kernels (g·xᵀy + 1)^degree, exp(−g‖x − y‖²) and exp(−g·χ²), on the columns as `scale` leaves "
        "them. None sets it from the mean distance between rows.",
    ),
    "degree": ("int", "The degree of the polynomial kernel."),
    "n_landmarks": (
        "int or None",
        "With more rows than this, the kernel's feature space is spanned by a random sample of them (Nyström). None "
        "uses every row.",
    ),
    "average": (
        "bool",
        "Use the mean of the matrices after every step, which is steadier than the last one. False follows drifting "
        "data.",
    ),
    "n_passes": (
        "int",
        "How often `fit` goes through the constraints, in random order. `partial_fit` goes through them once.",
    ),
    "n_basis:online": (
        "int or None",
        "`fit` reduces wider data to this many principal directions; None keeps all. A stream that starts with "
        "`partial_fit` keeps every column.",
    ),
    "n_components:network": (
        "int or None",
        "The width of a built-in network's embedding. None is the number of columns, kept within 8 to 64.",
    ),
    "network": (
        '{"mlp", "conv"} or torch.nn.Module',
        "A fully connected network, a convolutional one, or your own module, which maps a (batch, n_features) "
        "tensor to the embedding. A copy of your module is trained. `save` stores its weights, and `load` needs the "
        "module in `custom_objects` under its class's name.",
    ),
    "hidden": ("tuple of int", "The widths of a built-in network's fully connected layers."),
    "image_shape": (
        "tuple of int or None",
        'For "conv": (height, width) or (channels, height, width), of which each row is the flattened form.',
    ),
    "learning_rate:network": ("float", "Adam's learning rate."),
    "noise": (
        "float",
        "The deviation of the Gaussian noise added to the rows in training, as a share of the columns' spread.",
    ),
    "validation_fraction": (
        "float",
        "The share of the rows or constraints that is held out for early stopping: at most 0.5, and no more than "
        "1,000 of them.",
    ),
    "patience": ("int", "Stop after this many epochs without a gain of `tol` in the held-out score."),
    "device": (
        "str",
        'A torch device. "auto" is a CUDA GPU if there is one. One seed gives one result on one kind of device.',
    ),
    "max_samples": (
        "int or None",
        "With more labelled rows than this, learn from a random sample. None uses every row.",
    ),
    "max_samples:pools": (
        "int or None",
        "With more labelled rows than this, learn from a random sample. Past 20,000 rows they are also dealt into "
        "pools of 4,000 and compared only within these, which keeps the time linear. None is the exact form.",
    ),
    "max_iter": ("int", "The most iterations of the solver. Stopping there gives a `ConvergenceWarning`."),
    "max_iter:epochs": ("int", "The most epochs. Stopping there gives a `ConvergenceWarning`."),
    "tol": (
        "float",
        "Stop when an iteration lowers the objective by less than this share. Below 1e-6 the work is done in float64.",
    ),
    "tol:hinge": (
        "float",
        "Stop when an iteration lowers the objective by less than this share. It also sets how finely the hinge's "
        "corner is rounded. Below 1e-6 the work is done in float64.",
    ),
    "tol:solvers": (
        "float",
        "Stop when the objective's recent fall, or the duality gap of a solver that has one, is less than this "
        "share of the objective. Below 1e-6 the work is done in float64.",
    ),
    "tol:gap": ("float", "Stop when the optimum is known to lie within this share of the objective."),
    "tol:validation": ("float", "The least gain in the held-out score that counts as an improvement."),
    "random_state": (
        "int, RandomState instance or None",
        "Seeds every random choice of the fit. Pass an int for the same result each time.",
    ),
    "verbose": ("bool", "Show a progress bar."),
}
_ATTRIBUTES = {
    "components_": (
        "ndarray of shape (n_components, n_features)",
        "The linear map G, in X's own units. The Mahalanobis matrix is GᵀG.",
    ),
    "mean_": ("ndarray of shape (n_features,)", "The mean of the training rows, on which `normalize` centres."),
    "signs_": (
        "ndarray of shape (n_components,)",
        "The signs of the eigenvalues of A, which is `components_.T * signs_ @ components_`. Defined only when "
        '`domain` is "unconstrained".',
    ),
    "scale_": ("str or None", 'The scaling of the columns that was used: "uniform", "standard" or None.'),
    "shrinkage_": ("float", "The shrinkage that was used."),
    "shrinkage_:hedge": ("float", "The share of the embedding's variance that `hedge` gave to the unlearned metric."),
    "emphasis_": ("float or None", "The emphasis that was used."),
    "loss_weight_": ("float", "The weight of the loss that was used."),
    "solver_": ("str", "The solver that was used."),
    "n_steps_": ("int", "The number of constraints stepped on so far, counting every pass."),
    "best_epoch_": ("int", "The epoch whose weights were kept. 0 means that training never helped."),
    "validation_scores_": (
        "ndarray of shape (n_iter + 1,)",
        "The held-out score before training and after each iteration.",
    ),
    "device_": ("str", "The device on which the network was trained."),
    "n_iter_": ("int", "The number of iterations run."),
    "converged_": ("bool", "Whether the fit met its stopping rule within `max_iter` iterations, and kept that result."),
    "objective_history_": ("ndarray of shape (n_iter,)", "The objective at each iteration."),
    "n_features_in_": ("int", "The number of columns of X in `fit`."),
    "feature_names_in_": (
        "ndarray of shape (n_features,)",
        "The names of those columns. Defined only when X has column names that are all strings.",
    ),
}


def fill_docstring(cls: type) -> None:
    """Replace each placeholder in the class's docstring by its entry."""
    parameters = inspect.signature(cls).parameters

    def entry(placeholder: re.Match[str]) -> str:
        key = placeholder["key"]
        name = key.partition(":")[0]
        if key in _ATTRIBUTES:
            kind, description = _ATTRIBUTES[key]
        else:
            kind, description = _PARAMETERS[key]
            default = repr(parameters[name].default).replace("'", '"')
            kind = f"{kind}, default={default}"
        body = textwrap.indent(textwrap.fill(description, 100, break_on_hyphens=False), "    ")
        return textwrap.indent(f"{name} : {kind}\n{body}", placeholder["indent"])

    cls.__doc__ = _PLACEHOLDER.sub(entry, cls.__doc__ or "")
