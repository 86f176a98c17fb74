"""The survey's Figure 4.1 on digits: kernel PCA beside a learned rank-2 kernel embedding, on held-out rows."""

from matplotlib.figure import Figure
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from benchmarks.recording import IMAGES, publish
from mlcore import TraceNormMetric, UnsupervisedEmbedding, plot
from mlcore.evaluation import knn_accuracy


def main() -> None:
    X, held, y, digits = train_test_split(*load_digits(return_X_y=True), test_size=0.4, random_state=0)
    before = UnsupervisedEmbedding(2, method="kernel_pca", scale="uniform").fit(X)
    after = TraceNormMetric(2, kernel="rbf", n_neighbors=None, scale="uniform", random_state=0).fit(X, y)
    figure = Figure(figsize=(10, 4.4), layout="constrained")
    axes = plot.before_and_after(after, held, digits, before=before, axes=figure.subplots(1, 2))
    for ax, title in zip(axes, ("Kernel PCA", "Learned, of rank 2"), strict=True):
        ax.set_title(title)
    IMAGES.mkdir(exist_ok=True)
    figure.savefig(IMAGES / "kernel_map.png", dpi=100)
    errors = [1 - knn_accuracy(X, y, held, digits, metric=metric, k=3) for metric in (before, after)]
    publish(
        "kernel map",
        "In these two dimensions the 3-NN error is {:.1%} under kernel PCA and {:.1%} under the learned map.".format(
            *errors
        ),
    )


if __name__ == "__main__":
    main()
