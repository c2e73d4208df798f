"""Choose k, p and the weighting for handwritten digits, then score on rows that had no say.

The digits are E. Alpaydin and C. Kaynak's, from the UCI repository, and ship with scikit-learn.
"""

from matplotlib import pyplot
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from knear import KNeighborsClassifierCV, plot

images, digits = load_digits(return_X_y=True)
train, test, train_digits, test_digits = train_test_split(images, digits, random_state=0)

model = KNeighborsClassifierCV(range(1, 21), weights=("uniform", "distance"), p=(1, 2))
model.fit(train, train_digits)  # leave-one-out over all 80 settings costs one search for each p
print("Chosen:", model.best_params_)
print(f"Accuracy on {len(test)} held-out digits: {model.score(test, test_digits):.1%}")

figure, (left, right) = pyplot.subplots(
    1, 2, figsize=(13, 4.8), width_ratios=(5, 4), layout="constrained"
)
plot.validation_curve(model, ax=left, score="leave-one-out accuracy")
plot.confusion(test_digits, model.predict(test), ax=right)
figure.savefig("choosing_k.png")
print("Drew choosing_k.png.")
