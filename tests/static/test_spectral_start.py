import pytest
from sklearn.datasets import load_digits
from sklearn.metrics import normalized_mutual_info_score

from tsbm.static import ImplicitMixtureRBM


@pytest.mark.filterwarnings("ignore:Graph is not fully connected")
def test_components_follow_the_digits():
    X, y = load_digits(return_X_y=True)
    model = ImplicitMixtureRBM(n_components=10, n_hidden=8, n_epochs=10, init="spectral", random_state=0)
    assert normalized_mutual_info_score(y, model.fit(X / 16).predict(X / 16)) > 0.78  # k-means gets 0.74
